//! `#[job(uses(resource = "..", key = .., cost = ..))]`.

use std::{collections::BTreeSet, ops::RangeInclusive};

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::{Data, DataStruct, DeriveInput, Error, Expr, Fields, Ident, LitStr, Result};

use super::{parse::Setting, value};
use crate::derive::at;

const MOST_USES: usize = 16;
const COSTS: RangeInclusive<u32> = 1..=1_000_000_000;

pub(super) struct Use {
    resource: LitStr,
    key: Option<Source>,
    cost: Option<Source>,
}

/// Where a key or a cost comes from.
#[derive(PartialEq)]
enum Source {
    Field(Ident),
    Method(Ident),
    Number(u32),
}

impl Use {
    pub(super) fn read(input: &DeriveInput, uses: &Setting) -> Result<Self> {
        let (mut resource, mut key, mut cost) = (None, None, None);
        for setting in &uses.nested {
            let name = &setting.name;
            let is_repeated = match name.to_string().as_str() {
                "resource" => resource.replace(value::name(setting, "a resource", "tokens")?).is_some(),
                "key" => key.replace(read_key(input, setting)?).is_some(),
                "cost" => cost.replace(read_cost(input, setting)?).is_some(),
                _ => {
                    return Err(at(
                        name,
                        format!("unknown setting `{name}`: `uses` takes `resource`, `key` and `cost`"),
                    ));
                }
            };
            if is_repeated {
                return Err(at(name, format!("`{name}` is set twice: remove one, or write another `uses(..)`")));
            }
        }
        let example = "`uses(resource = \"tokens\", key = provider, cost = tokens)`";
        let resource = resource.ok_or_else(|| at(&uses.name, format!("`uses` names a resource, as in {example}")))?;
        Ok(Self { resource, key, cost })
    }

    pub(super) fn add_to(self, uses: &mut Vec<Self>) -> Result<()> {
        let resource = self.resource.value();
        let fault = if uses.iter().any(|earlier| earlier.resource.value() == resource && earlier.key == self.key) {
            format!("the job already uses {resource:?} under this key: remove one, and give the other the whole cost")
        } else if uses.len() == MOST_USES {
            format!("a job has at most {MOST_USES} uses")
        } else {
            uses.push(self);
            return Ok(());
        };
        Err(Error::new(self.resource.span(), fault))
    }
}

fn read_key(input: &DeriveInput, setting: &Setting) -> Result<Source> {
    value::read(setting, "the name of a field or a method, without quotes", "provider", |name| member(input, name))
}

fn read_cost(input: &DeriveInput, setting: &Setting) -> Result<Source> {
    let unnamed_fields = match &input.data {
        Data::Struct(DataStruct { fields: Fields::Unnamed(fields), .. }) => fields.unnamed.len(),
        _ => 0,
    };
    let expected = "the name of a field or a method, or a number from 1 to 1,000,000,000";
    let cost = value::read(setting, expected, "tokens", |cost| {
        member(input, cost).or_else(|| value::integer(cost).filter(|cost| COSTS.contains(cost)).map(Source::Number))
    })?;
    match cost {
        Source::Number(number) if (number as usize) < unnamed_fields => {
            let message = format!("`{number}` could be a cost or the field `self.{number}`: name a method instead");
            Err(Error::new_spanned(&setting.value, message))
        }
        cost => Ok(cost),
    }
}

/// A macro sees no methods, so whatever is not a field is left for the compiler to find.
fn member(input: &DeriveInput, value: &Expr) -> Option<Source> {
    let name = value::path(value)?.path.get_ident()?.clone();
    let is_field = match &input.data {
        Data::Struct(data) => data.fields.iter().any(|field| field.ident.as_ref() == Some(&name)),
        _ => false,
    };
    Some(if is_field { Source::Field(name) } else { Source::Method(name) })
}

/// The call that gives the `Kind` its resources, and the trait's method, if there are any uses.
pub(super) fn expand(uses: &[Use]) -> Option<(TokenStream, TokenStream)> {
    if uses.is_empty() {
        return None;
    }
    let resources: BTreeSet<_> = uses.iter().map(|used| used.resource.value()).collect();
    let method = quote! {
        fn uses(&self) -> ::std::vec::Vec<::evenkeel::Use> {
            ::std::vec![#(#uses),*]
        }
    };
    Some((quote!(.with_resources(&[#(#resources),*])), method))
}

impl ToTokens for Use {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let Self { resource, key, cost } = self;
        let (key, cost) = (key.iter(), cost.iter());
        tokens.extend(quote! {
            ::evenkeel::Use::new(#resource)
                #(.with_key(::evenkeel::GroupKey::group_key(#key)))*
                #(.with_cost(::evenkeel::Cost::cost(#cost)))*
        });
    }
}

/// A reference to the value, spanned so that an error about its type points at the user's token.
impl ToTokens for Source {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let job = quote!(self);
        tokens.extend(match self {
            Self::Field(name) => quote_spanned!(name.span()=> &(#job.#name)),
            Self::Method(name) => quote_spanned!(name.span()=> &(#job.#name())),
            Self::Number(number) => quote!(&#number),
        });
    }
}
