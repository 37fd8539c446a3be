use std::time::Duration;

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::{Ident, spanned::Spanned};

use super::{uses, validate::Job};
use crate::{
    message::Subscriber,
    registration::{private, submit},
};

pub(super) fn job(name: &Ident, job: &Job) -> TokenStream {
    let kind = &job.kind;
    let options = job.options.iter().map(|(option, argument)| {
        let method = format_ident!("with_{option}");
        quote!(.#method(#argument))
    });
    let with_topic = job.subscriber.as_ref().map(Subscriber::topic);
    let keys = &job.keys;
    let message_keys = job.subscriber.as_ref().map(Subscriber::keys);
    let fixed_unique_key = job.fixed_unique_key.as_ref().map(|key| {
        quote! {
            fn unique_key(&self) -> ::core::option::Option<::std::string::String> {
                ::evenkeel::GroupKey::group_key(#key)
            }
        }
    });
    let has_field = |setting: &str| keys.iter().any(|key| key.setting == setting);
    let subscribes = job.subscriber.is_some();
    let [may_have_group, may_have_sequence] = ["group", "sequence"].map(|setting| subscribes || has_field(setting));
    let may_have_unique_key = fixed_unique_key.is_some() || has_field("unique_key");
    let (with_resources, uses) = uses::expand(&job.uses).unzip();
    let may_have_uses = uses.is_some();
    let handler = job.handler.as_ref().map(|function| {
        let private = private(function.span());
        let registration = quote_spanned!(function.span()=> #private::handler_of::<#name, _, _>(#function));
        submit(function, registration)
    });
    quote! {
        #[automatically_derived]
        impl ::evenkeel::Job for #name {
            const KIND: ::evenkeel::Kind = ::evenkeel::Kind::new(#kind) #(#options)* #with_topic #with_resources;
            const MAY_HAVE_GROUP: bool = #may_have_group;
            const MAY_HAVE_SEQUENCE: bool = #may_have_sequence;
            const MAY_HAVE_UNIQUE_KEY: bool = #may_have_unique_key;
            const MAY_HAVE_USES: bool = #may_have_uses;
            #(#keys)*
            #message_keys
            #fixed_unique_key
            #uses
        }
        #handler
    }
}

pub(crate) fn duration(duration: Duration) -> TokenStream {
    let (seconds, nanoseconds) = (duration.as_secs(), duration.subsec_nanos());
    quote!(::core::time::Duration::new(#seconds, #nanoseconds))
}

pub(super) fn optional_duration(value: Option<Duration>) -> TokenStream {
    match value.map(duration) {
        Some(value) => quote!(::core::option::Option::Some(#value)),
        None => quote!(::core::option::Option::None),
    }
}
