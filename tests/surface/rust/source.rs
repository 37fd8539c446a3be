//! A crate's modules, and the names that it exports.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use proc_macro2::Span;
use syn::{Attribute, Ident, Item, UseTree, Visibility, spanned::Spanned};

#[derive(Default)]
pub(super) struct Crate {
    pub(super) modules: Vec<Module>,
    /// Each name that users can import, with the path of the module that they import it from.
    pub(super) exports: BTreeMap<String, String>,
    /// The name of every type, trait and function of a module, public or not.
    pub(super) defined: BTreeSet<String>,
}

pub(super) struct Module {
    pub(super) path: String,
    /// Whether users can name it.
    pub(super) is_public: bool,
    /// Its `#[cfg(..)]`s, and those of its parents.
    pub(super) conditions: String,
    pub(super) items: Vec<Item>,
}

impl Crate {
    pub(super) fn read(name: &str, directory: &str) -> Self {
        let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(directory).join("src");
        let items = parse(&src.join("lib.rs"));
        let mut read = Self::default();
        read.add(Module { path: name.to_owned(), is_public: true, conditions: String::new(), items }, &src);
        read
    }

    /// Takes in the types of `inner` that this crate exports, with their impls. Users see nothing else of it.
    pub(super) fn absorb(&mut self, inner: Self) {
        let shared: BTreeSet<_> = inner.exports.into_keys().filter(|name| self.exports.contains_key(name)).collect();
        for mut module in inner.modules {
            module.items.retain(|item| match item {
                Item::Impl(item) => shared.contains(&text(&item.self_ty)),
                item => definition(item).is_some_and(|(name, _)| shared.contains(&name.to_string())),
            });
            self.modules.push(Module { is_public: false, ..module });
        }
        self.defined.extend(shared);
    }

    fn add(&mut self, module: Module, directory: &Path) {
        for item in &module.items {
            let mut exported = Vec::new();
            match item {
                Item::Mod(child) => self.add_child(&module, child, directory),
                Item::Use(item) if is_public(&item.vis, &item.attrs) => {
                    exported.extend(imports(&item.tree, "").into_iter().map(|(name, _)| name));
                }
                _ => {
                    let Some((name, is_public)) = definition(item) else { continue };
                    self.defined.insert(name.to_string());
                    exported.extend(is_public.then(|| name.to_string()));
                }
            }
            if module.is_public {
                self.exports.extend(exported.into_iter().map(|name| (name, module.path.clone())));
            }
        }
        self.modules.push(module);
    }

    fn add_child(&mut self, parent: &Module, child: &syn::ItemMod, directory: &Path) {
        let conditions = attributes(&child.attrs, &["cfg"]);
        if conditions.contains("(test)") || conditions.contains("(doctest)") {
            return;
        }
        let directory = directory.join(child.ident.to_string());
        let items = match &child.content {
            Some((_, items)) => items.clone(),
            None if directory.join("mod.rs").exists() => parse(&directory.join("mod.rs")),
            None => parse(&directory.with_extension("rs")),
        };
        let module = Module {
            path: format!("{}::{}", parent.path, child.ident),
            is_public: parent.is_public && is_public(&child.vis, &child.attrs),
            conditions: parent.conditions.clone() + &conditions,
            items,
        };
        self.add(module, &directory);
    }
}

fn parse(path: &Path) -> Vec<Item> {
    let source = fs::read_to_string(path).unwrap_or_else(|error| panic!("cannot read {path:?}: {error}"));
    syn::parse_file(&source).unwrap_or_else(|error| panic!("cannot parse {path:?}: {error}")).items
}

/// The name that an item defines, and whether it is public.
pub(super) fn definition(item: &Item) -> Option<(&Ident, bool)> {
    let (name, visibility, attributes) = match item {
        Item::Const(item) => (&item.ident, &item.vis, &item.attrs),
        Item::Enum(item) => (&item.ident, &item.vis, &item.attrs),
        Item::Fn(item) => (&item.sig.ident, &item.vis, &item.attrs),
        Item::Static(item) => (&item.ident, &item.vis, &item.attrs),
        Item::Struct(item) => (&item.ident, &item.vis, &item.attrs),
        Item::Trait(item) => (&item.ident, &item.vis, &item.attrs),
        Item::Type(item) => (&item.ident, &item.vis, &item.attrs),
        _ => return None,
    };
    Some((name, is_public(visibility, attributes)))
}

/// Each name that a `use` brings in, with its path.
pub(super) fn imports(tree: &UseTree, prefix: &str) -> Vec<(String, String)> {
    match tree {
        UseTree::Path(path) => imports(&path.tree, &format!("{prefix}{}::", path.ident)),
        UseTree::Group(group) => group.items.iter().flat_map(|tree| imports(tree, prefix)).collect(),
        UseTree::Name(name) => vec![(name.ident.to_string(), format!("{prefix}{}", name.ident))],
        UseTree::Rename(_) | UseTree::Glob(_) => panic!("export `{prefix}{}` by its own name", text(tree)),
    }
}

pub(super) fn is_public(visibility: &Visibility, attributes: &[Attribute]) -> bool {
    matches!(visibility, Visibility::Public(_)) && !is_hidden(attributes)
}

pub(super) fn is_hidden(attributes: &[Attribute]) -> bool {
    let mut lists = attributes.iter().filter_map(|attribute| attribute.meta.require_list().ok());
    lists.any(|list| list.path.is_ident("doc") && list.tokens.to_string() == "hidden")
}

/// Those with these names, each followed by a space.
pub(super) fn attributes(attributes: &[Attribute], names: &[&str]) -> String {
    let named = attributes.iter().filter(|attribute| names.iter().any(|name| attribute.path().is_ident(name)));
    named.map(|attribute| text(attribute) + " ").collect()
}

pub(super) fn text(node: &impl Spanned) -> String {
    on_one_line(node.span())
}

/// From the start of one node to the end of another.
pub(super) fn text_between(first: &impl Spanned, last: &impl Spanned) -> String {
    on_one_line(first.span().join(last.span()).expect("both are in one file"))
}

/// The source without what only the line width or the function's body decides.
fn on_one_line(span: Span) -> String {
    let line = span.source_text().unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ");
    let line = line.replace("( ", "(").replace(", )", ")").replace("(mut ", "(").replace(", mut ", ", ");
    line.trim_end_matches(',').to_owned()
}
