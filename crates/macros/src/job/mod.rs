//! `#[derive(Job)]`.

mod duration;
pub(crate) mod expand;
pub(crate) mod parse;
mod unique;
mod uses;
mod validate;
pub(crate) mod value;

use proc_macro2::TokenStream;
use quote::quote;
use syn::DeriveInput;

pub(crate) fn derive(input: &DeriveInput) -> TokenStream {
    match parse::attributes(input).and_then(|attributes| validate::job(input, &attributes)) {
        Ok(job) => expand::job(&input.ident, &job),
        Err(mistake) => {
            let kind = quote!(
                const KIND: ::evenkeel::Kind = ::evenkeel::Kind::new("");
            );
            crate::derive::mistake(input, mistake, quote!(::evenkeel::Job), kind)
        }
    }
}
