//! What holds of what-ifs, races, reasons and anonymizing, on every corpus and on simulated worlds.

use camino::{Utf8Path, Utf8PathBuf};
use clap::Parser;
use paneward_engine::DecisionKind;
use paneward_engine::verify::Verdict;
use paneward_replay::explain::explain_decision;
use paneward_replay::races::{Finding, Search};
use paneward_replay::{Source, command, corpus, record, simulator};
use tempfile::TempDir;

#[derive(Parser)]
struct Simulate {
    #[command(flatten)]
    options: simulator::command::Options,
}

fn project_corpora() -> Utf8PathBuf {
    Utf8Path::new(env!("CARGO_MANIFEST_DIR")).join("../corpus")
}

fn children(directory: &Utf8Path) -> Vec<Utf8PathBuf> {
    let mut paths: Vec<_> = directory.read_dir_utf8().unwrap().map(|entry| entry.unwrap().into_path()).collect();
    paths.sort();
    paths
}

fn corpora_below(directory: &Utf8Path) -> Vec<Utf8PathBuf> {
    if directory.join(corpus::EVENTS).exists() {
        return vec![directory.to_owned()];
    }
    children(directory).iter().filter(|path| path.is_dir()).flat_map(|path| corpora_below(path)).collect()
}

fn path_in(scratch: &TempDir, name: &str) -> Utf8PathBuf {
    Utf8Path::from_path(scratch.path()).unwrap().join(name)
}

/// Runs `simulate` with this option, and returns the corpus that it has saved.
fn simulate(scratch: &TempDir, option: &str, value: &str) -> Utf8PathBuf {
    let out = path_in(scratch, &value.replace('/', "-"));
    let options = Simulate::parse_from(["simulate", option, value, "--out", out.as_str()]).options;
    let mut printed = Vec::new();
    let ok = simulator::command::run(&options, &mut printed).unwrap();
    assert!(ok, "{value}: {}", String::from_utf8_lossy(&printed));
    out
}

fn worlds(scratch: &TempDir, count: u64) -> Vec<Utf8PathBuf> {
    (0..count).map(|seed| simulate(scratch, "--seed", &seed.to_string())).collect()
}

fn stories(scratch: &TempDir) -> Vec<Utf8PathBuf> {
    let files = children(&project_corpora().join("stories"));
    let stories: Vec<_> = files.iter().filter(|path| path.extension() == Some("json")).collect();
    assert!(stories.len() >= 2);
    stories.into_iter().map(|story| simulate(scratch, "--world", story.as_str())).collect()
}

/// The kinds of the decisions that a replay removes, and of those that it adds.
fn differences(corpus: &Utf8Path) -> [Vec<serde_json::Value>; 2] {
    let options = command::Options { dir: Some(corpus.to_owned()), json: true, ..command::Options::default() };
    let mut printed = Vec::new();
    command::run(&options, Utf8Path::new(""), &mut printed, &mut Vec::new()).unwrap();
    let summary: serde_json::Value = serde_json::from_slice(&printed).unwrap();
    ["removed", "added"].map(|side| summary[side].as_array().unwrap().iter().map(|it| it["kind"].clone()).collect())
}

fn assert_replays_alike(copy: &Utf8Path, original: &Utf8Path) {
    assert_eq!(differences(copy), differences(original), "the copy of {original}");
}

fn findings_in(corpus: &Utf8Path, within: i64, tries: usize) -> Vec<Finding> {
    Search::prepare(corpus).unwrap().run(within, tries, 1).findings
}

#[test]
fn every_story_holds() {
    stories(&TempDir::new().unwrap());
}

#[test]
fn no_story_has_a_race() {
    let scratch = TempDir::new().unwrap();
    for story in stories(&scratch) {
        let findings = findings_in(&story, 500, 1_000);
        assert!(findings.is_empty(), "a race was found in {story}: {}", serde_json::json!(findings));
    }
}

#[test]
fn a_what_if_without_changes_decides_what_a_replay_does() {
    let scratch = TempDir::new().unwrap();
    for corpus in corpora_below(&project_corpora()).into_iter().chain(worlds(&scratch, 60)) {
        assert!(Search::prepare(&corpus).unwrap().is_faithful(), "{corpus}");
    }
}

/// The simulated corpora sit at the edges of the engine's windows, so a delay may well change what they decide.
#[test]
fn no_delay_in_any_corpus_breaks_an_invariant_or_makes_a_lost_pane_ok() {
    let is_verdict = |kind: &DecisionKind, wanted: fn(Verdict) -> bool| matches!(kind, DecisionKind::VerifyJudged { verdict } | DecisionKind::RestoreEnded { verdict } if wanted(*verdict));
    for corpus in corpora_below(&project_corpora()) {
        let is_simulated = corpus.join("world.json").exists();
        for finding in findings_in(&corpus, if is_simulated { 500 } else { 200 }, 150) {
            let loses_a_loss = finding
                .removed
                .iter()
                .any(|it| is_verdict(&it.kind, |verdict| !matches!(verdict, Verdict::Ok | Verdict::Unproven)));
            let gains_an_ok = finding.added.iter().any(|it| is_verdict(&it.kind, |verdict| verdict == Verdict::Ok));
            let is_tolerable = is_simulated && finding.broken.is_none() && !(loses_a_loss && gains_an_ok);
            assert!(is_tolerable, "{corpus}: {}", serde_json::json!(finding));
        }
    }
}

/// This fails if the engine gains a sentence that `anonymize/messages.rs` lacks.
#[test]
fn an_anonymized_world_replays_as_recorded_and_has_no_name_left() {
    let scratch = TempDir::new().unwrap();
    let findings = corpora_below(&project_corpora().join("findings"));
    for (index, original) in worlds(&scratch, 40).into_iter().chain(findings).enumerate() {
        let out = path_in(&scratch, &format!("copy-{index}"));
        let options =
            record::Options { out: out.clone(), from: Some(original.clone()), anonymize: true, ..Default::default() };
        record::record(&options, Utf8Path::new("")).unwrap();
        assert_replays_alike(&out, &original);
        for file in [corpus::EVENTS, corpus::DECISIONS] {
            let text = std::fs::read_to_string(out.join(file)).unwrap();
            for private in ["/user", "/api", "/web", "\"p0\"", "pane p0", "pane p1"] {
                assert!(!text.contains(private), "{private} is in the copy of {original}");
            }
        }
    }
}

#[test]
fn one_pane_of_a_world_replays_as_recorded() {
    let scratch = TempDir::new().unwrap();
    for (index, original) in worlds(&scratch, 40).into_iter().enumerate() {
        let mut decisions = corpus::decisions(&original).unwrap();
        let Some(pane) = decisions.find_map(|decision| decision.unwrap().pane) else { continue };
        let out = path_in(&scratch, &format!("part-{index}"));
        let options = record::Options {
            out: out.clone(),
            from: Some(original.clone()),
            pane: Some(pane.to_string()),
            ..Default::default()
        };
        record::record(&options, Utf8Path::new("")).unwrap();
        assert_replays_alike(&out, &original);
    }
}

/// A what-if is the judge: it knows nothing of the reasons that are given.
#[test]
fn without_the_events_that_it_rests_on_a_binding_or_a_turn_goes() {
    let scratch = TempDir::new().unwrap();
    let mut checked = 0;
    for story in stories(&scratch) {
        for decision in corpus::decisions(&story).unwrap().map(Result::unwrap) {
            let explanation = explain_decision(Source::Corpus(&story), decision.n).unwrap();
            assert!(explanation.rule.is_some() && !explanation.reaches_before_start, "{decision:?}");
            // A process that names its session names it again with each change of its status.
            let is_repeated = explanation.rule == Some("bind.by_process");
            if is_repeated
                || !matches!(decision.kind, DecisionKind::SessionBound { .. } | DecisionKind::TurnEnded { .. })
            {
                continue;
            }
            let mut options = command::Options { dir: Some(story.clone()), json: true, ..command::Options::default() };
            options.changes.dropped = explanation.because.iter().map(|because| because.event).collect();
            let mut printed = Vec::new();
            assert!(!command::run(&options, Utf8Path::new(""), &mut printed, &mut Vec::new()).unwrap(), "{decision:?}");
            let summary: serde_json::Value = serde_json::from_slice(&printed).unwrap();
            let is_alike = |gone: &serde_json::Value| {
                gone["pane"] == serde_json::json!(decision.pane) && gone["kind"] == serde_json::json!(decision)["kind"]
            };
            assert!(summary["removed"].as_array().unwrap().iter().any(is_alike), "{decision:?} stays in {story}");
            checked += 1;
        }
    }
    assert!(checked > 10);
}
