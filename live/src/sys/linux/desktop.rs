//! Desktop notifications, through `notify-send`.

/// The program that [`notification_command`] runs.
pub(crate) const NOTIFIER: &str = "notify-send";

/// The program and arguments that show `text` as it is, whatever it holds.
pub(crate) fn notification_command(text: &str) -> Vec<String> {
    vec![NOTIFIER.into(), "--".into(), "paneward".into(), escape(text)]
}

/// A notification's body is markup, in which a backslash also starts an escape.
fn escape(text: &str) -> String {
    text.replace('\\', "\\\\").replace('&', "&amp;").replace('<', "&lt;")
}
