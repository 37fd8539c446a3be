use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};

/// Lists `function` among the handlers that every worker of the program finds.
pub(crate) fn submit(function: &impl ToTokens, registration: TokenStream) -> TokenStream {
    let private = private(Span::call_site());
    quote! {
        #private::submit! {
            #private::Entry::new(&#function, || #registration)
        }
    }
}

/// The module that generated code calls, spanned so that its errors point at the user's token.
pub(crate) fn private(span: Span) -> TokenStream {
    quote_spanned!(span=> ::evenkeel::__private)
}

/// The path of `item` in that module, spanned so that its errors underline all of `tokens`.
///
/// A macro cannot join spans on stable Rust, but the compiler joins those of a path's two ends.
pub(crate) fn private_item(item: &str, tokens: &impl ToTokens) -> TokenStream {
    let private = private(first_span(tokens));
    let last = tokens.to_token_stream().into_iter().last();
    let item = syn::Ident::new(item, last.map_or_else(Span::call_site, |last| last.span()));
    quote!(#private::#item)
}

fn first_span(tokens: &impl ToTokens) -> Span {
    let first = tokens.to_token_stream().into_iter().next();
    first.map_or_else(Span::call_site, |first| first.span())
}
