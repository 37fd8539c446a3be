use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{DeriveInput, Error, Ident, parse_quote, spanned::Spanned};

use super::validate::{Job, Key, KindOption};
use crate::registration::{private, submit};

pub(super) fn job(name: &Ident, job: &Job) -> TokenStream {
    let kind = &job.kind;
    let options = job.options.iter().map(option);
    let keys = job.keys.iter().map(|Key { setting, member, ty }| {
        quote! {
            fn #setting(&self) -> ::core::option::Option<::std::string::String> {
                <#ty as ::evenkeel::GroupKey>::group_key(&self.#member)
            }
        }
    });
    let message_keys = job.options.iter().filter_map(|option| match option {
        KindOption::Subscribe(subscriber) => Some(subscriber.keys()),
        _ => None,
    });
    let handler = job.handler.as_ref().map(|function| {
        let private = private(function.span());
        let registration = quote_spanned!(function.span()=> #private::handler_of::<#name, _, _>(#function));
        submit(function, registration)
    });
    quote! {
        #[automatically_derived]
        impl ::evenkeel::Job for #name {
            const KIND: ::evenkeel::Kind = ::evenkeel::Kind::new(#kind) #(#options)*;
            #(#keys)*
            #(#message_keys)*
        }
        #handler
    }
}

fn option(option: &KindOption) -> TokenStream {
    match option {
        KindOption::Queue(queue) => quote!(.with_queue(#queue)),
        KindOption::Aliases(aliases) => quote!(.with_aliases(&[#(#aliases),*])),
        KindOption::MaxAttempts(attempts) => quote!(.with_max_attempts(#attempts)),
        KindOption::Timeout(None) => quote!(.with_timeout(::core::option::Option::None)),
        KindOption::Timeout(Some(timeout)) => {
            let (seconds, nanoseconds) = (timeout.as_secs(), timeout.subsec_nanos());
            let timeout = quote!(::core::time::Duration::new(#seconds, #nanoseconds));
            quote!(.with_timeout(::core::option::Option::Some(#timeout)))
        }
        KindOption::Priority(priority) => quote!(.with_priority(#priority)),
        KindOption::KeepRunning => quote!(.with_keep_running(true)),
        KindOption::HoldSequence => quote!(.with_hold_sequence(true)),
        KindOption::Subscribe(subscriber) => subscriber.topic(),
    }
}

/// Reports the mistake beside an impl, so that no use of the type adds "is not a job".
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
        impl #parameters ::evenkeel::Job for #name #arguments #bounds {
            const KIND: ::evenkeel::Kind = ::evenkeel::Kind::new("");
        }
    }
}
