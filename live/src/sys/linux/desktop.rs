//! Desktop notifications, through `notify-send`.

/// The program that [`notification_command`] runs.
pub(crate) const NOTIFIER: &str = "notify-send";

/// The command that shows a notification. See [`escape`] for what the body may hold.
pub(crate) fn notification_command(body: &str) -> Vec<String> {
    vec![NOTIFIER.into(), "--".into(), "paneward".into(), body.into()]
}

/// Makes text fit for a notification's body, which is markup in which a backslash starts an escape.
pub(crate) fn escape(text: &str) -> String {
    text.replace('\\', "\\\\").replace('&', "&amp;").replace('<', "&lt;")
}
