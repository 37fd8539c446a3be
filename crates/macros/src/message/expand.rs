use proc_macro2::TokenStream;
use quote::quote;
use syn::{DeriveInput, Error, Ident, parse_quote};

use super::parse::{Key, Message};

pub(super) fn message(name: &Ident, Message { topic, keys }: &Message) -> TokenStream {
    let keys = keys.iter().map(|Key { setting, member, ty }| {
        quote! {
            fn #setting(&self) -> ::core::option::Option<::std::string::String> {
                <#ty as ::evenkeel::GroupKey>::group_key(&self.#member)
            }
        }
    });
    quote! {
        #[automatically_derived]
        impl ::evenkeel::Message for #name {
            const TOPIC: &'static str = #topic;
            #(#keys)*
        }
    }
}

/// Reports the mistake beside an impl, so that no use of the type adds "is not a message".
pub(super) fn mistake(input: &DeriveInput, mistake: Error) -> TokenStream {
    let name = &input.ident;
    let mut generics = input.generics.clone();
    if !generics.params.is_empty() {
        generics.make_where_clause().predicates.push(parse_quote! {
            Self: ::serde::Serialize + ::serde::de::DeserializeOwned + ::core::marker::Send + 'static
        });
    }
    let (parameters, arguments, bounds) = generics.split_for_impl();
    let mistake = mistake.into_compile_error();
    quote! {
        #mistake
        impl #parameters ::evenkeel::Message for #name #arguments #bounds {
            const TOPIC: &'static str = "";
        }
    }
}
