//! Collects the settings of every `#[job(..)]`, without judging them.

use syn::{
    Attribute, Data, DeriveInput, Error, Expr, Field, Ident, Member, Meta, Result, Token, Type,
    ext::IdentExt,
    parenthesized,
    parse::{Parse, ParseStream},
    punctuated::Punctuated,
    token::Paren,
};

pub(super) struct Attributes<'a> {
    pub(super) on_type: Vec<Setting>,
    pub(super) on_fields: Vec<FieldSetting<'a>>,
    /// On an enum's variants, or on their fields.
    pub(super) in_variants: Vec<Setting>,
}

/// `name`, `name = value` or `uses(..)`.
pub(crate) struct Setting {
    pub(crate) name: Ident,
    pub(crate) value: Option<Expr>,
    /// The settings in its parentheses.
    pub(super) nested: Vec<Setting>,
}

pub(super) struct FieldSetting<'a> {
    pub(super) member: Member,
    pub(super) ty: &'a Type,
    pub(super) setting: Setting,
}

pub(super) fn attributes(input: &DeriveInput) -> Result<Attributes<'_>> {
    let mut attributes =
        Attributes { on_type: settings(&input.attrs)?, on_fields: Vec::new(), in_variants: Vec::new() };
    match &input.data {
        Data::Struct(data) => {
            for (member, Field { attrs, ty, .. }) in data.fields.members().zip(&data.fields) {
                for setting in settings(attrs)? {
                    let member = member.clone();
                    attributes.on_fields.push(FieldSetting { member, ty, setting });
                }
            }
        }
        Data::Enum(data) => {
            for variant in &data.variants {
                attributes.in_variants.extend(settings(&variant.attrs)?);
                for field in &variant.fields {
                    attributes.in_variants.extend(settings(&field.attrs)?);
                }
            }
        }
        Data::Union(data) => {
            let message = "a union cannot be a job: use a struct or an enum";
            return Err(Error::new(data.union_token.span, message));
        }
    }
    Ok(attributes)
}

fn settings(attributes: &[Attribute]) -> Result<Vec<Setting>> {
    let mut settings = Vec::new();
    for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("job")) {
        let Meta::List(list) = &attribute.meta else {
            let message = "settings go in parentheses: write `#[job(kind = \"..\")]` on the type, \
                           or `#[job(group)]` on a field";
            return Err(Error::new_spanned(&attribute.meta, message));
        };
        settings.extend(list.parse_args_with(Punctuated::<Setting, Token![,]>::parse_terminated)?);
    }
    Ok(settings)
}

impl Parse for Setting {
    fn parse(input: ParseStream) -> Result<Self> {
        if !input.peek(Ident::peek_any) {
            return Err(input.error("expected a setting, such as `kind = \"export\"`"));
        }
        let name = Ident::parse_any(input)?;
        if name == "uses" && input.peek(Paren) {
            let inside;
            parenthesized!(inside in input);
            let nested = Punctuated::<Self, Token![,]>::parse_terminated(&inside)?.into_iter().collect();
            return Ok(Self { name, value: None, nested });
        }
        let at_end = || input.is_empty() || input.peek(Token![,]);
        let has_equals = input.parse::<Option<Token![=]>>()?.is_some();
        let value = match (has_equals, at_end()) {
            (_, true) => None,
            (true, false) => Some(input.parse()?),
            (false, false) => {
                return Err(input.error(format!("expected `=` or `,` after `{name}`")));
            }
        };
        Ok(Self { name, value, nested: Vec::new() })
    }
}
