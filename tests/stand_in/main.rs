//! Stands in for the agent whose name it is linked under, and writes what that agent would write.
//!
//! A prompt may hold `#hold` (the turn lasts until the file `go` appears), `#fail`, `#ask` (a dialog,
//! until the next line), `#abort` (Esc before the first token), `#sub` (a sub-agent) or `#recall`.
//! `STAND_IN_ID` names the first conversation, and `STAND_IN_FORMAT=next` writes records of a later version.
//! With `STAND_IN_START_MS` it is slow to start, and discards what is typed until then.

mod amplifier;
mod claude;
mod codex;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde_json::Value;

trait Agent {
    fn id(&self) -> &str;
    fn begin(&mut self, prompt: &str) -> io::Result<()>;
    fn end(&mut self, prompt: &str, reply: &str) -> io::Result<()>;
    /// Earlier prompts, as a resume would load them.
    fn history(&self) -> Vec<String>;
    fn start_sub_agent(&mut self) -> io::Result<()>;
    fn start_over(&mut self) -> io::Result<()> {
        Ok(())
    }
    /// `idle`, `working`, `blocked` or `done`.
    fn report(&mut self, _state: &str) -> io::Result<()> {
        Ok(())
    }
}

fn home() -> PathBuf {
    std::env::home_dir().unwrap_or_default()
}

fn cwd() -> String {
    std::env::current_dir().unwrap_or_default().display().to_string()
}

fn new_id() -> String {
    let nanos = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
    format!("{:08x}-0000-4000-8000-{:012x}", nanos as u32, std::process::id())
}

fn is_next_format() -> bool {
    std::env::var_os("STAND_IN_FORMAT").is_some()
}

fn append(path: &Path, record: &Value) -> io::Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    File::options().create(true).append(true).open(path)?.write_all(format!("{record}\n").as_bytes())
}

fn records(path: &Path) -> Vec<Value> {
    fs::read_to_string(path).unwrap_or_default().lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}

fn turn(agent: &mut dyn Agent, prompt: &str) -> io::Result<String> {
    let reply = match prompt {
        "#recall" => format!("history: {}", agent.history().join(" | ")),
        _ => format!("ok: {prompt}"),
    };
    agent.report("working")?;
    agent.begin(prompt)?;
    if prompt.contains("#sub") {
        agent.start_sub_agent()?;
    }
    if prompt.contains("#ask") {
        agent.report("blocked")?;
        io::stdin().read_line(&mut String::new())?;
        agent.report("working")?;
    }
    while prompt.contains("#hold") && fs::remove_file("go").is_err() {
        std::thread::sleep(Duration::from_millis(10));
    }
    if prompt.contains("#abort") {
        return agent.report("idle").map(|()| "aborted".into());
    }
    agent.end(prompt, &reply)?;
    agent.report("done")?;
    agent.report("idle").map(|()| reply)
}

fn main() -> io::Result<()> {
    let args: Vec<String> = std::env::args_os().map(|arg| arg.to_string_lossy().into_owned()).collect();
    let resumed = args.iter().skip_while(|arg| !arg.ends_with("resume")).skip(1).find(|arg| !arg.starts_with('-'));
    let id = resumed.cloned().or(std::env::var("STAND_IN_ID").ok()).unwrap_or_else(new_id);
    let has = |flag: &str| args.iter().any(|arg| arg == flag);
    let mut agent: Box<dyn Agent> = match args[0].rsplit('/').next() {
        Some("amplifier") => Box::new(amplifier::Amplifier::open(id, resumed.is_some())?),
        Some("claude") => Box::new(claude::Claude::open(id, has("--continue"))?),
        Some("codex") => Box::new(codex::Codex::open(id, has("--no-daemon"))?),
        _ => return Err(io::Error::other("link this program as amplifier, claude or codex")),
    };
    if has("-p") {
        return turn(&mut *agent, "nested").map(drop);
    }
    if let Some(delay) = std::env::var("STAND_IN_START_MS").ok().and_then(|it| it.parse().ok()) {
        std::thread::sleep(Duration::from_millis(delay));
        rustix::termios::tcflush(io::stdin(), rustix::termios::QueueSelector::IFlush)?;
    }
    agent.report("idle")?;
    loop {
        print!("\x1b[?2004h> ");
        io::stdout().flush()?;
        let mut line = String::new();
        if io::stdin().read_line(&mut line)? == 0 {
            return Ok(());
        }
        match line.replace("\x1b[200~", "").replace("\x1b[201~", "").trim() {
            "" => {}
            "exit" => return Ok(()),
            "/clear" | "/new" => agent.start_over()?,
            prompt => println!("{} [{}]", turn(&mut *agent, prompt)?, agent.id()),
        }
    }
}
