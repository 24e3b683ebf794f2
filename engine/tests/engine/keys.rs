//! Bytes from a terminal, and what they submit.

use paneward_engine::input::keys::{Keyboard, Press};
use paneward_engine::{Key, Secret, Submit, SubmitKind, Switch, agents};
use proptest::prelude::*;

/// The presses in these bytes, except ordinary keys and changes of focus. NUL stands for a pause.
fn presses(bytes: &[u8]) -> Vec<Press> {
    const CTRL_BACKSLASH: u8 = 0x1c;

    let mut keyboard = Keyboard::new(Secret::default(), agents::all_commands());
    keyboard.detach = Some(CTRL_BACKSLASH);
    let mut presses = Vec::new();
    for burst in bytes.split(|&byte| byte == 0) {
        for &byte in burst {
            match keyboard.push(byte) {
                None | Some(Press::Other | Press::Focus(_)) => {}
                Some(press) => presses.push(press),
            }
        }
        keyboard.pause();
    }
    presses
}

fn submit(kind: SubmitKind, text: &str, plain: bool) -> Press {
    let digest = if text.is_empty() { None } else { Some(Secret::default().digest_text(text.as_bytes())) };
    Press::Key(Key::Submit(Submit { kind, digest, plain, switch: None }))
}

#[test]
fn what_each_sequence_of_keys_submits() {
    let plain = |text| submit(SubmitKind::Prompt, text, true);
    let edited = |text| submit(SubmitKind::Prompt, text, false);
    let cases = [
        ("hi\r", vec![plain("hi")]),
        ("hi\n", vec![plain("hi")]),
        ("hi\r\nho\r\n", vec![plain("hi"), plain("ho")]),
        ("hi\x1b[13u", vec![plain("hi")]),
        ("hi\x1b[13;129u\x1b[13;1:3u", vec![plain("hi")]),
        ("hi\x1b[1\x003u", vec![plain("hi")]),
        ("hi\x1b\0[13u", vec![edited("hi")]),
        ("\x1b[104u\x1b[57441;2u\x1b[105u\x1b[57414u", vec![plain("hi")]),
        ("\r  \r\n", vec![]),
        ("é\x7f\r", vec![]),
        ("gone\x15\r", vec![]),
        ("hx\x7fi\r", vec![edited("hi")]),
        ("\x1b[200~a\rb\x1b[20x\x1b[201~", vec![]),
        ("\x1b[200~a\r\x1cb\x1b[201~\r", vec![edited("a \x1cb")]),
        ("a\x1b[13;2ub\x1b\rc\x1b[27;2;13~d\r", vec![edited("a b c d")]),
        ("a\nb\r", vec![plain("a"), edited("b")]),
        ("see @file\r", vec![edited("see @file")]),
        ("/help\r", vec![submit(SubmitKind::Command, "/help", false)]),
        (":wq\r", vec![submit(SubmitKind::Command, ":wq", false)]),
        ("exit early\r", vec![plain("exit early")]),
        ("\x1b[A\r", vec![submit(SubmitKind::Choice, "", false)]),
        ("\x1b\0hi\r", vec![edited("hi")]),
        ("h\x1b[I\x1b[12;1R\x1b[?62;22c\x1b[?5u\x1b[<35;1;1M\x1b[M !!\x1b]11;rgb:0/0/0\x1b\\i\r", vec![plain("hi")]),
        ("old\x03\x1b[99;5unew\r", vec![Press::Key(Key::Interrupt), Press::Key(Key::Interrupt), plain("new")]),
        ("\x1c\x1b[92;5u\x1b[27;5;92~", vec![Press::Detach(1), Press::Detach(7), Press::Detach(10)]),
    ];
    for (bytes, wanted) in cases {
        assert_eq!(presses(bytes.as_bytes()), wanted, "{bytes:?}");
    }
}

#[test]
fn which_lines_leave_the_session() {
    use Switch::{ToEarlier, ToEmpty};
    let cases: [(&str, &[Option<Switch>]); 7] = [
        ("/new\r/clear now\r", &[Some(ToEmpty), Some(ToEmpty)]),
        ("/newest\rsay /new\r", &[None, None]),
        ("/fork\r/resume 01a2\r", &[Some(ToEarlier), Some(ToEarlier)]),
        ("/resume\r\rhi\r", &[None, Some(ToEarlier), None]),
        ("/resume\rsearch\x1b[B\r", &[None, Some(ToEarlier)]),
        ("/resume\r\x1b\0hi\r", &[None, None]),
        ("/resume\r\x1b[27uhi\r", &[None, None]),
    ];
    for (bytes, wanted) in cases {
        let mut switches = Vec::new();
        for press in presses(bytes.as_bytes()) {
            if let Press::Key(Key::Submit(submit)) = press {
                switches.push(submit.switch);
            }
        }
        assert_eq!(switches, wanted, "{bytes:?}");
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn no_noise_swallows_the_next_prompt(noise in prop::collection::vec(any::<u8>(), 0..200)) {
        let bytes = [&noise[..], b"\x1b[201~\x03\x03\x03\x03hi\r"].concat();
        prop_assert_eq!(presses(&bytes).pop(), Some(submit(SubmitKind::Prompt, "hi", true)));
    }
}
