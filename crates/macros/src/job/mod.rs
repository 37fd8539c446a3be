//! `#[derive(Job)]`.

mod duration;
mod expand;
mod parse;
mod unique;
mod validate;
mod value;

use proc_macro2::TokenStream;
use syn::DeriveInput;

pub(crate) use value::check_name;

pub(crate) fn derive(input: &DeriveInput) -> TokenStream {
    match parse::attributes(input).and_then(|attributes| validate::job(input, &attributes)) {
        Ok(job) => expand::job(&input.ident, &job),
        Err(mistake) => expand::mistake(input, mistake),
    }
}
