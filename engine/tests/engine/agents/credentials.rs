//! Which variables and words are taken for credentials, and so are never stored.

use paneward_engine::AgentKind;
use paneward_engine::agents::credentials::{option_takes_credential, short_option_passwords, word_holds_credential};
use paneward_engine::agents::variables::Keep::{Name, Nothing, Value};
use paneward_engine::agents::variables::what_to_keep;

#[test]
fn a_variable_keeps_its_value_only_under_an_exact_harmless_name_and_with_no_credential_in_it() {
    for (name, value, wanted) in [
        ("HOME", "/home/user", Value),
        ("HOMEBREW_GITHUB_PAT", "x", Name),
        ("LANG", "de_DE@euro", Value),
        ("LANGFUSE_SK", "x", Name),
        ("PATH", "/opt/auth:/opt/node@18/bin:/usr/bin", Value),
        ("https_proxy", "http://proxy:3128/", Value),
        ("HTTPS_PROXY", "me:pw@proxy:3128", Name),
        ("HTTPS_PROXY", "token@proxy", Name),
        ("ANTHROPIC_BASE_URL", "https://gateway/api/anthropic", Value),
        ("ANTHROPIC_BASE_URL", "https://gateway/abcdef/v1", Name),
        ("ANTHROPIC_BASE_URL", "https://gateway/v1?key=1", Name),
        ("ANTHROPIC_MODEL", "sk-ant-pasted-by-mistake", Name),
        ("ANTHROPIC_NEW_SETTING", "1", Name),
        ("CODEX_HOME", "/codex", Name),
        ("VOUCHED_FOR", "plain", Value),
        ("VOUCHED_FOR", "postgres://me:pw@db", Name),
        ("SSH_AUTH_SOCK", "/run/agent", Nothing),
        ("CLAUDECODE", "1", Nothing),
        ("UNSET", "", Nothing),
    ] {
        let kept = what_to_keep(AgentKind::Claude, name, value, &["VOUCHED_FOR".into()]);
        assert_eq!(kept, wanted, "{name}={value}");
    }
}

#[test]
fn credentials_in_a_command_line_are_told_from_ordinary_words() {
    for word in [
        "--api-key=x",
        "GITHUB_TOKEN=x ./deploy",
        r#"{"apiKey": "x"}"#,
        r#"{"env":{"ANYTHING":"value"}}"#,
        r#"{"mcpServers":{"a":{"args":["--token","x"]}}}"#,
        r#"{"url":"https://mcp.example/s/Zm9vYmFy/mcp"}"#,
        r#"model_providers.x.experimental_bearer_token="x""#,
        "Authorization: Basic eA==",
        "X-Api-Key: x",
        "postgres://me:pw@db/app",
        "ghp_0123456789",
        "claude --api-key word",
        "MYSQL_PWD=word claude",
        "env DEPLOY=word claude",
        "OPENROUTER=Zm9vYmFy claude",
        "DEBUG=1 HOOK='Zm9vYmFy' claude",
        "cd api && export DB=Zm9vYmFy; exec claude",
        "docker run -e DB=Zm9vYmFy image",
        "curl -b session=x host",
        "X-API-Key:word",
        "OPENAIKEY=word",
        r#"{"apiKeyHelper":"echo word"}"#,
        r#"{"env":{"DB_PASSWORD":"$word!9"}}"#,
        "postgres://app:wo(r,d@db",
    ] {
        assert!(word_holds_credential(word), "{word}");
    }
    for word in [
        "--model=opus",
        "--max-tokens=100",
        "model_auto_compact_token_limit=9000",
        r#"model_providers.x.env_key="MY_KEY""#,
        r#"{"apiKeyHelper":"/bin/key","env":{"ANTHROPIC_MODEL":"opus","DEBUG":"1"}}"#,
        "TOKEN=$TOKEN ./deploy",
        "RUST_LOG=debug PORT=8080 OUT=/tmp/Out9 API=http://localhost:3000 cargo run",
        "Explain why MODE=Fast2 fails",
        "The key: keep it short. See https://example.org/docs/style-guide",
        "git@example.org:me/repo",
        "@openai/codex@1.2",
        "task-runner",
        "Follow https://example.org/docs/STYLE.md",
        r#"tool --token "$TOKEN" && cd $PWD"#,
    ] {
        assert!(!word_holds_credential(word), "{word}");
    }
}

#[test]
fn the_word_after_an_option_is_a_credential_if_the_option_says_so() {
    for (option, value, wanted) in [
        ("--api-key", "x", true),
        ("-u", "me:pw", true),
        ("--max-tokens", "9", false),
        ("--remote-auth-token-env", "NAME", false),
        ("token", "x", false),
    ] {
        assert_eq!(option_takes_credential(option, value), wanted, "{option} {value}");
    }
}

#[test]
fn a_one_letter_option_takes_a_password_only_for_the_programs_that_say_so() {
    for (command, wanted) in [
        ("/usr/bin/mysql -u me -pword app", &[3][..]),
        ("mysql -p app", &[]),
        ("sshpass -p word ssh -p 22 box", &[2]),
        ("nice redis-cli -p 6379 -a word", &[5]),
        ("redis-cli -a", &[]),
        ("claude -p word", &[]),
    ] {
        assert_eq!(short_option_passwords(&command.split(' ').collect::<Vec<_>>()), wanted, "{command}");
        assert_eq!(word_holds_credential(command), !wanted.is_empty(), "{command}");
    }
    assert!(!word_holds_credential("mysql -p$PASSWORD"));
}
