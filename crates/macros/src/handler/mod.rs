//! `#[handler]`.

mod expand;
mod parse;
mod validate;

use proc_macro2::TokenStream;
use quote::quote;

pub(crate) fn attribute(settings: TokenStream, item: TokenStream) -> TokenStream {
    let registration = parse::batching(settings)
        .and_then(|batching| validate::handler(parse::signature(item.clone())?, batching))
        .map_or_else(syn::Error::into_compile_error, |handler| expand::registration(&handler));
    quote!(#item #registration)
}
