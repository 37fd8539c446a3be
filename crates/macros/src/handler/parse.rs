use std::{ops::RangeInclusive, time::Duration};

use proc_macro2::TokenStream;
use syn::{
    Attribute, Error, Expr, Result, Signature, Token, Visibility,
    parse::{ParseStream, Parser},
    punctuated::Punctuated,
};

use crate::{
    derive::at,
    job::{parse::Setting, value},
};

const SIZES: RangeInclusive<usize> = 1..=10_000;
const LONGEST_GATHER: Duration = Duration::from_secs(24 * 60 * 60);

pub(super) struct Batching {
    pub(super) size: usize,
    pub(super) gather: Duration,
}

pub(super) fn batching(settings: TokenStream) -> Result<Option<Batching>> {
    let (mut size, mut gather) = (None, None);
    for setting in Punctuated::<Setting, Token![,]>::parse_terminated.parse2(settings)? {
        let name = &setting.name;
        let is_repeated = if name == "batch" {
            let in_range = |size: &Expr| value::integer(size).filter(|size| SIZES.contains(size));
            size.replace(value::read(&setting, "a number from 1 to 10,000", "100", in_range)?).is_some()
        } else if name == "gather" {
            let time = value::duration(&setting)?;
            if time > LONGEST_GATHER {
                return Err(Error::new_spanned(&setting.value, "a batch gathers for at most a day"));
            }
            gather.replace((name.clone(), time)).is_some()
        } else {
            return Err(at(
                name,
                "`#[handler]` takes only `batch` and `gather`: put other settings in `#[job(..)]` on the job's type",
            ));
        };
        if is_repeated {
            return Err(at(name, format!("`{name}` is given twice: remove one")));
        }
    }
    match (size, gather) {
        (None, Some((name, _))) => Err(at(&name, "only a batch gathers: add its size, as in `batch = 100`")),
        (size, gather) => {
            Ok(size.map(|size| Batching { size, gather: gather.map(|(_, time)| time).unwrap_or_default() }))
        }
    }
}

pub(super) fn signature(item: TokenStream) -> Result<Signature> {
    function.parse2(item)
}

/// Leaves the body to the compiler, so that a half-typed line is reported once.
fn function(input: ParseStream) -> Result<Signature> {
    Attribute::parse_outer(input)?;
    input.parse::<Visibility>()?;
    let start = input.span();
    let signature = input.parse().map_err(|_| Error::new(start, "`#[handler]` goes on an async function"))?;
    input.parse::<TokenStream>()?;
    Ok(signature)
}
