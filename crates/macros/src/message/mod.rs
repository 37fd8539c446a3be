//! `#[derive(Message)]`, and what `#[job(subscribe)]` adds to a job.

mod expand;
mod parse;
mod subscriber;

use proc_macro2::TokenStream;
use syn::DeriveInput;

pub(crate) use subscriber::Subscriber;

pub(crate) fn derive(input: &DeriveInput) -> TokenStream {
    match parse::message(input) {
        Ok(message) => expand::message(&input.ident, &message),
        Err(mistake) => expand::mistake(input, mistake),
    }
}
