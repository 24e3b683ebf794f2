//! Checks that the top-level modules of each crate import in one direction, as do the engine's rules at every depth.
//!
//! The check reads source text, so test code and every `cfg` count. It sees `use` trees, paths in code, paths in macro
//! calls and attributes, and names that the crate root imports. It does not see a path inside a string.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use proc_macro2::{TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{Item, UseTree};

/// The root file of each crate that is checked.
const CRATES: &[&str] = &[
    "support/src/lib.rs",
    "engine/src/lib.rs",
    "replay/src/lib.rs",
    "live/src/lib.rs",
    "fleet-engine/src/lib.rs",
    "fleet/src/lib.rs",
    "src/main.rs",
];

/// Within a top-level module of this name, the children of every module are checked too.
const CHECKED_IN_DEPTH: &str = "rules";

/// A path such as `a::b::C`, one name each.
type Names = Vec<String>;

/// Gives the text of a file, by its path below the folder of the crate's root.
type ReadFile<'a> = &'a dyn Fn(&str) -> Option<String>;

/// What one module, without its children, says of other modules.
#[derive(Default)]
struct Module {
    file: String,
    /// The path behind each name that a `use` brings in.
    imports: BTreeMap<String, Names>,
    /// The modules of which `use ...::*` brings in everything.
    globs: Vec<Names>,
    /// Every path that is mentioned, as it is written.
    paths: Vec<Names>,
    /// The types that have an `impl` without a trait here.
    extended_types: Vec<Names>,
    /// The structs, enums and unions that are defined here.
    own_types: BTreeSet<String>,
}

fn names_of(path: &syn::Path) -> Names {
    path.segments.iter().map(|segment| segment.ident.to_string()).collect()
}

fn with_name(path: &[String], name: &str) -> Names {
    let mut longer = path.to_vec();
    longer.push(name.to_owned());
    longer
}

impl Module {
    fn add_use(&mut self, prefix: &[String], tree: &UseTree) {
        match tree {
            UseTree::Path(path) => self.add_use(&with_name(prefix, &path.ident.to_string()), &path.tree),
            UseTree::Group(group) => {
                for item in &group.items {
                    self.add_use(prefix, item);
                }
            }
            UseTree::Name(name) => self.add_import(prefix, &name.ident, None),
            UseTree::Rename(rename) => self.add_import(prefix, &rename.ident, Some(&rename.rename)),
            UseTree::Glob(_) => {
                self.paths.push(prefix.to_vec());
                self.globs.push(prefix.to_vec());
            }
        }
    }

    fn add_import(&mut self, prefix: &[String], name: &syn::Ident, alias: Option<&syn::Ident>) {
        let path = if name == "self" { prefix.to_vec() } else { with_name(prefix, &name.to_string()) };
        let local_name = match alias {
            Some(alias) => alias.to_string(),
            None => path.last().expect("an import has a name").clone(),
        };
        self.paths.push(path.clone());
        self.imports.insert(local_name, path);
    }

    /// A macro's arguments need not be Rust, so each run of names joined by `::` is taken for a path.
    fn add_tokens(&mut self, tokens: TokenStream) {
        let mut path = Names::new();
        let mut colons = 0;
        for token in tokens {
            match token {
                TokenTree::Punct(punct) if punct.as_char() == ':' => {
                    colons += 1;
                    continue;
                }
                TokenTree::Ident(name) if colons == 2 => path.push(name.to_string()),
                TokenTree::Ident(name) => {
                    self.add_path(path);
                    path = vec![name.to_string()];
                }
                TokenTree::Group(group) => {
                    self.add_path(std::mem::take(&mut path));
                    self.add_tokens(group.stream());
                }
                TokenTree::Punct(_) | TokenTree::Literal(_) => self.add_path(std::mem::take(&mut path)),
            }
            colons = 0;
        }
        self.add_path(path);
    }

    /// A lone name is a local variable, or else its `use` has been counted already.
    fn add_path(&mut self, path: Names) {
        if path.len() > 1 {
            self.paths.push(path);
        }
    }
}

impl Visit<'_> for Module {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_use(&[], &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.add_path(names_of(path));
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.add_tokens(call.tokens.clone());
        visit::visit_macro(self, call);
    }

    fn visit_meta_list(&mut self, attribute: &syn::MetaList) {
        self.add_tokens(attribute.tokens.clone());
    }

    /// `pub(in crate::a)` depends on nothing.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    fn visit_item(&mut self, item: &Item) {
        match item {
            Item::Struct(syn::ItemStruct { ident, .. })
            | Item::Enum(syn::ItemEnum { ident, .. })
            | Item::Union(syn::ItemUnion { ident, .. }) => {
                self.own_types.insert(ident.to_string());
            }
            Item::Impl(block) if block.trait_.is_none() => {
                if let syn::Type::Path(extended) = &*block.self_ty {
                    self.extended_types.push(names_of(&extended.path));
                }
            }
            _ => {}
        }
        visit::visit_item(self, item);
    }
}

/// The modules of a crate, by their paths. The root's path is empty.
#[derive(Default)]
struct Crate {
    modules: BTreeMap<Names, Module>,
}

/// For each child of one module, the other children that it imports, each with a file that does so.
type Graph = BTreeMap<String, BTreeMap<String, String>>;

fn parse(file: &str, text: &str) -> Vec<Item> {
    match syn::parse_file(text) {
        Ok(parsed) => parsed.items,
        Err(error) => panic!("cannot parse {file}: {error}"),
    }
}

impl Crate {
    fn load(root_file: &str, read: ReadFile) -> Self {
        let text = read(root_file).unwrap_or_else(|| panic!("cannot read {root_file}"));
        let mut loaded = Self::default();
        loaded.add_module(Names::new(), root_file, &parse(root_file, &text), read);
        loaded
    }

    fn add_module(&mut self, path: Names, file: &str, items: &[Item], read: ReadFile) {
        let mut module = Module { file: file.to_owned(), ..Module::default() };
        for item in items {
            let Item::Mod(child) = item else {
                module.visit_item(item);
                continue;
            };
            let child_path = with_name(&path, &child.ident.to_string());
            match &child.content {
                Some((_, child_items)) => self.add_module(child_path, file, child_items, read),
                None => self.add_module_file(child_path, read),
            }
        }
        self.modules.insert(path, module);
    }

    fn add_module_file(&mut self, path: Names, read: ReadFile) {
        let stem = path.join("/");
        for file in [format!("{stem}.rs"), format!("{stem}/mod.rs")] {
            if let Some(text) = read(&file) {
                return self.add_module(path, &file, &parse(&file, &text), read);
            }
        }
        panic!("there is no file for the module {stem}");
    }

    /// Follows a path from the module `from`, through imports, and returns where it ends.
    /// `None` if it leaves the crate. Each module on the way is added to `passed`.
    fn resolve(&self, from: &[String], path: &[String], passed: &mut Vec<Names>, depth: usize) -> Option<Names> {
        // `use a::a;` and globs that import each other would be followed for ever.
        if depth > 8 {
            return None;
        }
        let mut place = from.to_vec();
        for (index, name) in path.iter().enumerate() {
            match name.as_str() {
                "crate" => place.clear(),
                "super" => place.truncate(place.len().saturating_sub(1)),
                "self" => {}
                _ => match self.look_up(&place, name, passed, depth) {
                    Some(found) => place = found,
                    // An unknown first name belongs to another crate or to the prelude.
                    None if index == 0 => return None,
                    // Any other is an item of the module that was reached, such as a function.
                    None => return Some(place),
                },
            }
            passed.push(place.clone());
        }
        Some(place)
    }

    /// The module or type that a name stands for in a module, or the module from which the name is imported.
    fn look_up(&self, place: &[String], name: &str, passed: &mut Vec<Names>, depth: usize) -> Option<Names> {
        let module = self.modules.get(place)?;
        let child = with_name(place, name);
        if self.modules.contains_key(&child) {
            return Some(child);
        }
        if module.own_types.contains(name) {
            return Some(place.to_vec());
        }
        if let Some(imported) = module.imports.get(name) {
            return self.resolve(place, imported, passed, depth + 1);
        }
        for glob in &module.globs {
            if glob.first().is_some_and(|first| first == name) || depth > 8 {
                continue;
            }
            if let Some(source) = self.resolve(place, glob, &mut Vec::new(), depth + 1)
                && let Some(found) = self.look_up(&source, name, passed, depth + 1)
            {
                return Some(found);
            }
        }
        None
    }

    fn graph(&self, parent: &[String]) -> Graph {
        let child_of = |place: &Names| place.strip_prefix(parent)?.first().cloned();
        let mut graph = Graph::new();
        for (place, module) in &self.modules {
            // The parent is above its children, and may import them all.
            let Some(own) = child_of(place) else { continue };
            for path in &module.paths {
                let mut passed = Vec::new();
                self.resolve(place, path, &mut passed, 0);
                // What lies behind the first other module is that module's own business.
                if let Some(other) = passed.iter().filter_map(child_of).find(|other| *other != own) {
                    graph.entry(own.clone()).or_default().entry(other).or_insert(module.file.clone());
                }
            }
        }
        graph
    }

    /// Each cycle, and each thing that would hide one.
    fn problems(&self) -> Vec<String> {
        let mut problems = Vec::new();
        for (place, module) in &self.modules {
            let file = &module.file;
            // Callers of such a method depend on its module without importing it.
            for extended in &module.extended_types {
                if let Some(home) = self.resolve(place, extended, &mut Vec::new(), 0)
                    && home.first() != place.first()
                {
                    let owner = home.first().map_or("the crate root", String::as_str);
                    problems.push(format!("{file} adds methods to {}, a type of {owner}", extended.join("::")));
                }
            }
            // Without the compiler, there is no telling which names such an import brings.
            for glob in &module.globs {
                let source = self.resolve(place, glob, &mut Vec::new(), 0);
                if source.is_some_and(|source| source.is_empty() || place.is_empty()) {
                    problems.push(format!("{file} hides imports behind {}::*", glob.join("::")));
                }
            }
        }
        for parent in self.modules.keys() {
            if parent.first().is_some_and(|top_level| top_level != CHECKED_IN_DEPTH) {
                continue;
            }
            let graph = self.graph(parent);
            let mut finished = BTreeSet::new();
            for start in graph.keys() {
                find_cycles(&graph, start, &mut Vec::new(), &mut finished, &mut problems);
            }
        }
        problems
    }
}

/// A depth-first search. `trail` holds the modules that led to this one.
fn find_cycles<'a>(
    graph: &'a Graph,
    module: &'a str,
    trail: &mut Vec<&'a str>,
    finished: &mut BTreeSet<&'a str>,
    cycles: &mut Vec<String>,
) {
    if finished.contains(module) {
        return;
    }
    if let Some(start) = trail.iter().position(|earlier| *earlier == module) {
        let mut cycle = trail[start..].to_vec();
        cycle.push(module);
        let mut text = format!("cycle: {module}");
        for pair in cycle.windows(2) {
            text += &format!(" -> {} (in {})", pair[1], graph[pair[0]][pair[1]]);
        }
        cycles.push(text);
        return;
    }
    trail.push(module);
    if let Some(imported) = graph.get(module) {
        for next in imported.keys() {
            find_cycles(graph, next, trail, finished, cycles);
        }
    }
    trail.pop();
    finished.insert(module);
}

#[test]
fn top_level_modules_import_in_one_direction() {
    let mut problems = Vec::new();
    for root in CRATES {
        let (folder, root_file) = root.rsplit_once('/').expect("a crate's root is in a folder");
        let folder_path = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
        let read = |file: &str| std::fs::read_to_string(folder_path.join(file)).ok();
        for problem in Crate::load(root_file, &read).problems() {
            problems.push(format!("{folder}: {problem}"));
        }
    }
    assert!(problems.is_empty(), "move what both sides need into a lower module:\n{}", problems.join("\n"));
}

/// The problems of a crate in which `high` imports `low`, and `low.rs` has the given text.
fn problems_with_low(text: &str) -> Vec<String> {
    let files = BTreeMap::from([
        ("lib.rs", "mod high; mod low; mod middle; pub use high::{Thing, work as exported};"),
        ("high/mod.rs", "mod inner; pub use inner::Thing; pub fn work() { crate::low::help() }"),
        ("high/inner.rs", "pub struct Thing;"),
        ("middle.rs", "use crate::high::Thing;"),
        ("low.rs", text),
    ]);
    Crate::load("lib.rs", &|file| files.get(file).map(|text| text.to_string())).problems()
}

#[test]
fn a_cycle_is_found_however_the_import_is_written() {
    for text in [
        "use crate::high::Thing;",
        "use crate::{high::{self as other}, low};",
        "use super::high::*;",
        "use crate::Thing;",
        "fn help() { crate::exported() }",
        "fn help() { use crate::high; }",
        "fn help(things: Vec<super::high::Thing>) {}",
        "fn help() { println!(\"{:?}\", [Pair { first: crate::high::work() }]); }",
        "macro_rules! call { () => { $crate::high::work() } }",
        "#[arg(value_parser = crate::high::work)] struct Options;",
        "mod tests { use super::super::high::Thing; }",
    ] {
        assert_eq!(problems_with_low(text), ["cycle: high -> low (in high/mod.rs) -> high (in low.rs)"], "{text}");
    }
}

#[test]
fn a_cycle_through_a_third_module_is_found() {
    assert_eq!(
        problems_with_low("use crate::middle;"),
        ["cycle: high -> low (in high/mod.rs) -> middle (in low.rs) -> high (in middle.rs)"]
    );
}

#[test]
fn what_only_looks_like_an_import_passes() {
    for text in [
        "use other_crate::high::Thing;",
        "/// See [`crate::high`].\nfn help() { let high = \"crate::high\"; }",
        "mod high { pub struct Own; } mod tests { use super::high::Own; impl Own {} }",
        "struct Thing; impl Thing {} mod tests { use super::*; impl Thing {} }",
    ] {
        assert_eq!(problems_with_low(text), [""; 0], "{text}");
    }
}

fn problems_of(root: &str) -> Vec<String> {
    Crate::load("lib.rs", &|_| Some(root.to_owned())).problems()
}

#[test]
fn a_cycle_is_found_deep_among_the_rules() {
    let siblings = "mod inner { mod a { use super::b; } mod b { use super::a; } }";
    assert_eq!(problems_of(&format!("mod rules {{ {siblings} }}")), ["cycle: a -> b (in lib.rs) -> a (in lib.rs)"]);
    assert_eq!(problems_of(&format!("mod other {{ {siblings} }}")), [""; 0]);
}

#[test]
fn methods_on_a_type_of_another_module_are_refused() {
    let with_rules = |rules: &str| {
        problems_of(&format!("mod state {{ pub struct Step; }} use state::Step; mod rules {{ {rules} }}"))
    };
    for rules in [
        "use crate::state::Step; impl Step {}",
        "use crate::Step; mod child { use super::Step; impl<'a> Step<'a> {} }",
        "use crate::state::*; impl Step {}",
    ] {
        assert_eq!(with_rules(rules), ["lib.rs adds methods to Step, a type of state"], "{rules}");
    }
    assert_eq!(with_rules("impl crate::Step {}"), ["lib.rs adds methods to crate::Step, a type of state"]);
    assert_eq!(with_rules("use crate::Step; impl Clone for Step {}"), [""; 0]);
}

#[test]
fn a_glob_into_or_out_of_the_root_is_refused() {
    assert_eq!(problems_of("mod low {} pub use low::*;"), ["lib.rs hides imports behind low::*"]);
    assert_eq!(problems_of("mod low { use crate::*; }"), ["lib.rs hides imports behind crate::*"]);
}
