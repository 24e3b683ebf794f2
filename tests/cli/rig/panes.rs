//! Starting panes, and watching their status.

use serde_json::{Value, json};

use super::{Rig, Window, until, words};

impl Rig {
    /// Runs a paneward command in a terminal window.
    pub fn window(&self, args: &[&str]) -> Window {
        Window::open(&self.command(args), "")
    }

    /// Starts a pane with a stand-in agent, and waits for the agent's prompt.
    #[track_caller]
    pub fn agent(&self, name: &str, command: &str) -> Window {
        let mut args = vec!["run", "--name", name, "--"];
        args.extend(words(command));
        let window = self.window(&args);
        window.see(">");
        window
    }

    /// Starts a pane with no window.
    #[track_caller]
    pub fn detached(&self, name: &str, program: &str) {
        self.ok(&["run", "-d", "--name", name, "--", program]);
    }

    /// Starts a pane that runs a shell script.
    pub fn script(&self, name: &str, script: &str) -> Window {
        self.window(&["run", "--name", name, "--", "sh", "-c", script])
    }

    /// Starts a pane with an interactive shell, and waits for the shell's prompt.
    #[track_caller]
    pub fn shell(&self, name: &str) -> Window {
        let window = self.window(&["run", "--name", name, "--", "sh"]);
        window.see("$");
        window
    }

    /// Starts a stand-in agent that is in no pane, and waits for its prompt.
    #[track_caller]
    pub fn agent_outside_paneward(&self, agent: &str, args: &[&str]) -> Window {
        let window = Window::open(self.external(self.home.join("bin").join(agent)).args(args), "");
        window.see(">");
        window
    }

    /// Starts an agent and has it answer one prompt, which is the pane's name. Returns the session id.
    #[track_caller]
    pub fn agent_with_one_turn(&self, name: &str, command: &str) -> String {
        let session = self.agent(name, command).ask(name);
        self.settle(name, json!({"session": session, "turns": 1}));
        session
    }

    /// Like `agent_with_one_turn`, with the command typed into a shell. Returns the window too.
    #[track_caller]
    pub fn shell_agent_with_one_turn(&self, name: &str, command: &str) -> (Window, String) {
        let window = self.shell(name);
        let session = window.press(&format!("{command}\r")).see(">").ask(name);
        self.settle(name, json!({"session": session, "turns": 1}));
        (window, session)
    }

    /// Starts a pane that is said to hold Amplifier but writes no log, and submits a prompt in it.
    /// paneward can never learn the session of such a pane.
    #[track_caller]
    pub fn prompted_agent_without_log(&self, name: &str) -> Window {
        let window = self.window(&["run", "--name", name, "--agent", "amplifier", "--", "sh", "-c", "echo ready; cat"]);
        window.see("ready").press("no trace\r").see("trace");
        window
    }

    /// Asserts that the pane's agent is in `session`, and has loaded the prompt of `agent_with_one_turn`.
    #[track_caller]
    pub fn assert_remembers(&self, name: &str, session: &str) {
        self.window(&["attach", name]).see(">").press("#recall\r").see(&format!("history: {name} [{session}]"));
    }

    /// Ends the turn of a stand-in whose prompt has `#hold`.
    pub fn end_held_turn(&self) {
        self.write("go", "");
    }

    /// Every pane's entry in `status --json`.
    #[track_caller]
    pub fn panes(&self) -> Vec<Value> {
        self.json(&["status"])["panes"].as_array().expect("a list of panes").clone()
    }

    /// The pane's entry in `status --json`, or null if there is no such pane.
    #[track_caller]
    pub fn pane(&self, name: &str) -> Value {
        self.panes().into_iter().find(|pane| pane["name"] == name).unwrap_or(Value::Null)
    }

    /// Waits until the pane's status has each field of the object `wanted`.
    #[track_caller]
    pub fn settle(&self, name: &str, wanted: Value) {
        until(|| {
            let pane = self.pane(name);
            for (key, value) in wanted.as_object().expect("an object") {
                if pane[key] != *value {
                    return Some(format!("wanted {wanted}, got {pane}"));
                }
            }
            None
        });
    }

    /// Waits until `status` no longer lists the pane.
    #[track_caller]
    pub fn wait_until_gone(&self, name: &str) {
        self.settle(name, json!({"name": null}));
    }
}
