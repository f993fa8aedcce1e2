//! Reads the source, to keep imports pointing one way and the store out of the sequencer.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use proc_macro2::{TokenStream, TokenTree};
use walkdir::WalkDir;

/// Such as `crate::worker::Worker`, in segments.
type ItemPath = Vec<String>;
/// Each module of a crate, with the paths that its file names.
type Source = BTreeMap<ItemPath, Vec<ItemPath>>;

/// Stands for the items of a module's own `lib.rs` or `mod.rs`.
const ROOT: &str = "(root)";

#[test]
fn imports_between_the_engines_modules_point_one_way() {
    assert_eq!(circle_under(&read("src"), "crate"), None);
}

#[test]
fn imports_between_the_designers_modules_point_one_way() {
    assert_eq!(circle_under(&read("../../app/src"), "crate::designer"), None);
}

#[test]
fn the_sequencer_and_the_state_import_nothing_of_the_store() {
    let source = read("src");
    for pure in ["sequencer", "state"] {
        let files: Vec<_> = source.iter().filter(|(module, _)| module.get(1).is_some_and(|top| top == pure)).collect();
        assert!(!files.is_empty(), "there is no module {pure}");
        for (module, paths) in files {
            let of_store = paths.iter().find(|path| path[0] == "store" && path.len() > 1);
            assert_eq!(of_store, None, "in {}", module.join("::"));
        }
    }
}

#[test]
fn a_circle_is_found_however_its_import_is_written() {
    let circle = |low: &str| {
        let files = [
            ("crate", "mod high; mod low; pub use high::Exported; struct Own;"),
            ("crate::high", "use crate::low::Thing;"),
            ("crate::low", "mod inner;"),
            ("crate::low::inner", low),
        ];
        circle_under(&files.iter().map(|(module, text)| (segments(module), paths_in(text))).collect(), "crate")
    };
    assert_eq!(circle("/// See [`crate::high`].\npub(super) use {super::Thing, crate::low as own};"), None);
    for import in [
        "use crate::high::Item;",
        "use crate::{low::Thing, high::{self, Item}};",
        "use crate::Exported;",
        "use super::super::high;",
        "fn f(_: crate::high::Item) {}",
        "fn f() { view! { {crate::high::item()} } }",
    ] {
        assert_eq!(circle(import).as_deref(), Some("high → low → high"), "{import}");
    }
    assert_eq!(circle("use crate::Own;").as_deref(), Some("(root) → high → low → (root)"));
}

/// A circle of imports among the modules directly under `parent`. A re-export counts as the module that it is from.
fn circle_under(source: &Source, parent: &str) -> Option<String> {
    let parent = segments(parent);
    let files: Vec<_> = source.iter().filter(|(module, _)| module.starts_with(&parent)).collect();
    let children: BTreeSet<_> = files.iter().filter_map(|(module, _)| module.get(parent.len())).collect();
    assert!(children.len() > 1, "{parent:?} has no modules to compare");

    let mut homes: BTreeMap<&str, &str> = BTreeMap::new();
    let mut imports: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for path in &source[&parent] {
        if let [child, .., name] = &path[usize::from(path[0] == "self")..]
            && children.contains(child)
        {
            homes.insert(name, child);
            imports.entry(ROOT).or_default().insert(child);
        }
    }
    homes.extend(children.iter().map(|child| (child.as_str(), child.as_str())));
    for (module, paths) in files {
        let from = module.get(parent.len()).map_or(ROOT, String::as_str);
        for path in paths.iter().map(|path| absolute(path, module)) {
            let Some(name) = path.strip_prefix(&parent[..]).and_then(<[_]>::first) else { continue };
            let to = homes.get(name.as_str()).copied().unwrap_or(ROOT);
            imports.entry(from).or_default().extend((to != from).then_some(to));
        }
    }

    // Once those that import nothing are gone, each of the rest imports another of the rest.
    while let Some(&lowest) = imports.keys().find(|from| imports[*from].iter().all(|to| !imports.contains_key(to))) {
        imports.remove(lowest);
    }
    let mut trail = vec![*imports.keys().next()?];
    loop {
        let next = *imports[trail[trail.len() - 1]].iter().find(|to| imports.contains_key(*to))?;
        if let Some(start) = trail.iter().position(|module| *module == next) {
            return Some([&trail[start..], &[next]].concat().join(" → "));
        }
        trail.push(next);
    }
}

/// A path that `module` names, with its leading `super`s resolved.
fn absolute(path: &[String], module: &[String]) -> ItemPath {
    match path.iter().take_while(|segment| *segment == "super").count() {
        0 => path.to_vec(),
        ups => [&module[..module.len() - ups], &path[ups..]].concat(),
    }
}

/// `folder` is a crate's `src`, relative to this crate.
fn read(folder: &str) -> Source {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
    let files = WalkDir::new(&folder).into_iter().map(|entry| entry.unwrap().into_path());
    let module = |file: &Path| {
        let relative = file.strip_prefix(&folder).unwrap().with_extension("");
        let names = relative.iter().map(|name| name.to_str().unwrap()).filter(|name| !["mod", "lib"].contains(name));
        ["crate"].into_iter().chain(names).map(str::to_owned).collect()
    };
    let files = files.filter(|file| file.extension().is_some_and(|extension| extension == "rs"));
    files.map(|file| (module(&file), paths_in(&std::fs::read_to_string(&file).unwrap()))).collect()
}

fn segments(path: &str) -> ItemPath {
    path.split("::").map(str::to_owned).collect()
}

/// Every path in a file, and each beginning of one. It goes by tokens, so that it sees into macros.
fn paths_in(text: &str) -> Vec<ItemPath> {
    fn visit(tokens: TokenStream, prefix: &[String], found: &mut Vec<ItemPath>) {
        let (mut path, mut colons, mut tokens) = (Vec::new(), 0, tokens.into_iter());
        while let Some(token) = tokens.next() {
            match &token {
                TokenTree::Ident(name) if name == "as" && !prefix.is_empty() => _ = tokens.next(),
                TokenTree::Ident(name) => {
                    path = [if colons == 2 { &path[..] } else { prefix }, &[name.to_string()]].concat();
                    found.push(path.clone());
                }
                TokenTree::Group(group) => visit(group.stream(), if colons == 2 { &path } else { &[] }, found),
                TokenTree::Punct(_) | TokenTree::Literal(_) => {}
            }
            colons = if matches!(&token, TokenTree::Punct(mark) if mark.as_char() == ':') { colons + 1 } else { 0 };
        }
    }
    let mut found = Vec::new();
    visit(text.parse().unwrap(), &[], &mut found);
    found
}

#[test]
fn the_designers_imports_point_one_way_and_only_the_router_imports_it() {
    let source = read("../../app/src");
    for folder in ["", "::dialogs", "::expression", "::form", "::panel"] {
        assert_eq!(circle_under(&source, &format!("crate::designer{folder}")), None, "in designer{folder}");
    }
    let designer = segments("crate::designer");
    let outside = source.iter().filter(|(module, _)| !module.starts_with(&designer));
    let importers = outside.filter(|(module, paths)| paths.iter().any(|path| absolute(path, module) == designer));
    assert_eq!(Vec::from_iter(importers.map(|(module, _)| module.join("::"))), ["crate::routes"]);
}
