//! `#[handler]`.

mod expand;
mod parse;
mod validate;

use proc_macro2::TokenStream;
use quote::quote;

pub(crate) fn attribute(settings: TokenStream, item: TokenStream) -> TokenStream {
    let registration = parse::signature(settings, item.clone())
        .and_then(validate::handler)
        .map_or_else(syn::Error::into_compile_error, |handler| expand::registration(&handler));
    quote!(#item #registration)
}
