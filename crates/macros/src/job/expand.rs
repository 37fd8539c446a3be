use std::time::Duration;

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{Ident, spanned::Spanned};

use super::{
    unique::Rule,
    uses,
    validate::{Job, KindOption},
};
use crate::registration::{private, submit};

pub(super) fn job(name: &Ident, job: &Job) -> TokenStream {
    let kind = &job.kind;
    let options = job.options.iter().map(option);
    let keys = &job.keys;
    let message_keys = job.options.iter().filter_map(|option| match option {
        KindOption::Subscribe(subscriber) => Some(subscriber.keys()),
        _ => None,
    });
    let fixed_unique_key = job.fixed_unique_key.as_ref().map(|key| {
        quote! {
            fn unique_key(&self) -> ::core::option::Option<::std::string::String> {
                ::evenkeel::GroupKey::group_key(#key)
            }
        }
    });
    let has_field = |setting: &str| keys.iter().any(|key| key.setting == setting);
    let subscribes = message_keys.clone().next().is_some();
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
            const KIND: ::evenkeel::Kind = ::evenkeel::Kind::new(#kind) #(#options)* #with_resources;
            const MAY_HAVE_GROUP: bool = #may_have_group;
            const MAY_HAVE_SEQUENCE: bool = #may_have_sequence;
            const MAY_HAVE_UNIQUE_KEY: bool = #may_have_unique_key;
            const MAY_HAVE_USES: bool = #may_have_uses;
            #(#keys)*
            #(#message_keys)*
            #fixed_unique_key
            #uses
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
            let timeout = duration(*timeout);
            quote!(.with_timeout(::core::option::Option::Some(#timeout)))
        }
        KindOption::Priority(priority) => quote!(.with_priority(#priority)),
        KindOption::KeepRunning => quote!(.with_keep_running(true)),
        KindOption::HoldSequence => quote!(.with_hold_sequence(true)),
        KindOption::Subscribe(subscriber) => subscriber.topic(),
        KindOption::AtMostOnce => quote!(.with_at_most_once(true)),
        KindOption::OnDead(follow_up) => quote!(.with_on_dead(&<#follow_up as ::evenkeel::Job>::KIND)),
        KindOption::Deadline(deadline) => {
            let deadline = duration(*deadline);
            quote!(.with_deadline(::core::option::Option::Some(#deadline)))
        }
        KindOption::Unique(rule) => {
            let constructor = unique(rule);
            quote!(.with_unique(::evenkeel::Unique::#constructor))
        }
    }
}

fn unique(rule: &Rule) -> TokenStream {
    match *rule {
        Rule::UntilStarted => quote!(until_started()),
        Rule::UntilFinished => quote!(until_finished()),
        Rule::Period(period) => {
            let period = duration(period);
            quote!(for_period(#period))
        }
        Rule::Debounce { wait, max_wait } => {
            let (wait, max_wait) = (duration(wait), duration(max_wait));
            quote!(debounce(#wait, #max_wait))
        }
    }
}

pub(crate) fn duration(duration: Duration) -> TokenStream {
    let (seconds, nanoseconds) = (duration.as_secs(), duration.subsec_nanos());
    quote!(::core::time::Duration::new(#seconds, #nanoseconds))
}
