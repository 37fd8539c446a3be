//! One line for each thing that users can rely on, so that an addition changes no other line.

use syn::{
    Attribute, Expr, Fields, ImplItem, Item, ItemImpl, ItemTrait, Path, Token, TraitItem, Type, punctuated::Punctuated,
};

use super::source::{Crate, Module, attributes, definition, imports, is_hidden, is_public, text, text_between};

const PROMISES: &[&str] = &["cfg", "deprecated", "non_exhaustive", "proc_macro_attribute", "proc_macro_derive"];
const LISTS_OF_KEYS: &[&str] = &["TYPE_SETTINGS", "KIND_OPTIONS", "OTHER_SETTINGS", "SETTINGS", "FIELD_SETTINGS"];

pub(super) struct Listing<'a> {
    of: &'a Crate,
    module: &'a Module,
    /// Each with the path of what it is about.
    lines: Vec<(String, String)>,
}

impl<'a> Listing<'a> {
    pub(super) fn of(listed: &'a Crate) -> Vec<(String, String)> {
        let of_module = |module: &'a Module| {
            let mut listing = Self { of: listed, module, lines: Vec::new() };
            module.items.iter().for_each(|item| listing.item(item));
            listing.lines
        };
        listed.modules.iter().flat_map(of_module).collect()
    }

    fn item(&mut self, item: &Item) {
        match (item, definition(item)) {
            (_, Some((name, true))) if self.is_exported(&name.to_string()) => self.definition(&name.to_string(), item),
            (Item::Impl(item), _) if !is_hidden(&item.attrs) => self.implementation(item),
            (Item::Use(item), _) if self.module.is_public && is_public(&item.vis, &item.attrs) => {
                for (name, origin) in imports(&item.tree, "") {
                    if !self.of.defined.contains(&name) {
                        self.lines.push((
                            format!("{}::{name}", self.module.path),
                            format!("{}use {origin}", attributes(&item.attrs, PROMISES)),
                        ));
                    }
                }
            }
            (Item::Macro(item), _) if item.ident.is_none() => {
                if let Some(name) = self.implemented_by(&item.mac.path) {
                    self.push(&name, &item.attrs, format!("impl by {}", text(&item.mac)));
                }
            }
            // The derives take exactly the keys in these lists.
            (Item::Const(item), _) if LISTS_OF_KEYS.iter().any(|name| item.ident == name) => {
                let Expr::Reference(list) = &*item.expr else { panic!("{} is not a slice", item.ident) };
                let Expr::Array(list) = &*list.expr else { panic!("{} is not a slice", item.ident) };
                let attribute = self.module.path.rsplit_once("::").expect("they are in a macro's module").0;
                let place = if item.ident == "FIELD_SETTINGS" { "field" } else { "type" };
                let keys = list.elems.iter().map(|row| if let Expr::Tuple(row) = row { &row.elems[0] } else { row });
                let keys = keys.map(|key| format!("the key {} on a {place}", text(key)));
                self.lines.extend(keys.map(|line| (attribute.to_owned(), line)));
            }
            _ => {}
        }
    }

    fn definition(&mut self, name: &str, item: &Item) {
        match item {
            Item::Struct(item) => {
                self.push(name, &item.attrs, format!("struct {name}{}", text(&item.generics)));
                self.derives(name, &item.attrs);
                for (index, field) in item.fields.iter().enumerate() {
                    if is_public(&field.vis, &field.attrs) {
                        let member = field.ident.as_ref().map_or(index.to_string(), ToString::to_string);
                        self.push(name, &field.attrs, format!("field {member}: {}", text(&field.ty)));
                    }
                }
            }
            Item::Enum(item) => {
                self.push(name, &item.attrs, format!("enum {name}{}", text(&item.generics)));
                self.derives(name, &item.attrs);
                for variant in item.variants.iter().filter(|variant| !is_hidden(&variant.attrs)) {
                    self.variant(name, variant);
                }
            }
            Item::Trait(item) => self.trait_definition(name, item),
            Item::Fn(item) => self.push(name, &item.attrs, text(&item.sig)),
            Item::Type(item) => self.push(name, &item.attrs, text_between(&item.type_token, &item.ty)),
            Item::Const(item) => self.push(name, &item.attrs, text_between(&item.const_token, &item.ty)),
            Item::Static(item) => self.push(name, &item.attrs, text_between(&item.static_token, &item.ty)),
            _ => unreachable!("no other item is a definition"),
        }
    }

    fn derives(&mut self, name: &str, attributes: &[Attribute]) {
        for derive in attributes.iter().filter(|attribute| attribute.path().is_ident("derive")) {
            for derived in derive.parse_args_with(Punctuated::<Path, Token![,]>::parse_terminated).unwrap() {
                self.push(name, &[], format!("derive {}", last_name(&derived)));
            }
        }
    }

    fn variant(&mut self, name: &str, variant: &syn::Variant) {
        let line = format!("variant {}", variant.ident);
        match &variant.fields {
            Fields::Named(fields) => {
                self.push(name, &variant.attrs, format!("{line} {{ .. }}"));
                for field in &fields.named {
                    self.push(name, &field.attrs, format!("{line} has {}", text_between(&field.ident, &field.ty)));
                }
            }
            fields => self.push(name, &variant.attrs, line + &text(fields)),
        }
    }

    fn trait_definition(&mut self, name: &str, item: &ItemTrait) {
        let header = format!("trait {name}{}: {}", text(&item.generics), text(&item.supertraits));
        self.push(name, &item.attrs, header.trim_end_matches(": ").to_owned());
        for member in &item.items {
            let (attributes, is_provided, line) = match member {
                TraitItem::Fn(item) => (&item.attrs, item.default.is_some(), text(&item.sig)),
                TraitItem::Const(item) => {
                    (&item.attrs, item.default.is_some(), text_between(&item.const_token, &item.ty))
                }
                other => panic!("teach this test to list `{}`", text(other)),
            };
            if !is_hidden(attributes) {
                self.push(name, attributes, format!("{} {line}", if is_provided { "provided" } else { "required" }));
            }
        }
    }

    fn implementation(&mut self, item: &ItemImpl) {
        let subject = type_name(&item.self_ty);
        let header = text_between(&item.impl_token, &item.self_ty);
        let is_parameter = |word: &str| item.generics.type_params().any(|parameter| parameter.ident == word);
        let name = match &item.trait_ {
            Some((path, _)) if self.is_exported(&last_name(path)) && !self.is_private(&subject) => last_name(path),
            _ if words(&header).any(|word| self.is_private(word) && !is_parameter(word)) => return,
            _ if self.is_exported(&subject) => subject,
            // Such as a conversion into a type of the standard library.
            Some((path, _)) => match words(&text(path)).find(|word| self.is_exported(word)) {
                Some(argument) => argument.to_owned(),
                None => return,
            },
            None => return,
        };
        if item.trait_.is_some() {
            let bounds = text(&item.generics.where_clause);
            self.push(&name, &item.attrs, format!("{header} {bounds}").trim_end().to_owned());
        }
        // A method of only some instances of a type says of which.
        let is_plain =
            item.trait_.is_none() && item.generics.params.is_empty() && !header.replace("<'_>", "").contains('<');
        let conditions = attributes(&item.attrs, PROMISES);
        for member in &item.items {
            let (attributes, line) = match member {
                ImplItem::Fn(item) if is_public(&item.vis, &item.attrs) => (&item.attrs, text(&item.sig)),
                ImplItem::Const(item) if is_public(&item.vis, &item.attrs) => {
                    (&item.attrs, text_between(&item.const_token, &item.ty))
                }
                ImplItem::Type(item) => (&item.attrs, text_between(&item.type_token, &item.ty)),
                _ => continue,
            };
            let line = if is_plain { line } else { format!("{header} {{ {line} }}") };
            self.push(&name, attributes, format!("{conditions}{line}"));
        }
    }

    /// The first exported name in the header of an impl that one of this module's macros writes.
    fn implemented_by(&self, called: &Path) -> Option<String> {
        let body = self.module.items.iter().find_map(|item| match item {
            Item::Macro(item) if called.is_ident(item.ident.as_ref()?) => Some(item.mac.tokens.to_string()),
            _ => None,
        })?;
        let (header, _) = body.split_once("impl")?.1.split_once('{')?;
        let (header, _bounds) = header.split_once("where").unwrap_or((header, ""));
        words(header).find(|word| self.is_exported(word)).map(str::to_owned)
    }

    /// A module may have a private type with the name of an exported one.
    fn is_exported(&self, name: &str) -> bool {
        let mut own = self.module.items.iter().filter_map(definition);
        self.of.exports.contains_key(name) && !own.any(|(own, is_public)| own == name && !is_public)
    }

    fn is_private(&self, name: &str) -> bool {
        name.starts_with(char::is_uppercase) && self.of.defined.contains(name) && !self.is_exported(name)
    }

    fn push(&mut self, name: &str, own: &[Attribute], line: String) {
        let path = format!("{}::{name}", self.of.exports[name]);
        self.lines.push((path, format!("{}{}{line}", self.module.conditions, attributes(own, PROMISES))));
    }
}

fn type_name(ty: &Type) -> String {
    match ty {
        Type::Reference(reference) => type_name(&reference.elem),
        Type::Path(ty) => last_name(&ty.path),
        other => text(other),
    }
}

fn last_name(path: &Path) -> String {
    path.segments.last().map(|segment| segment.ident.to_string()).unwrap_or_default()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
}
