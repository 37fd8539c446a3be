//! Each type of the signature meets its trait bound in exactly one place, on its own span. That is
//! what makes a wrong type one message.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::{Ident, PatType, ReturnType};

use super::validate::Handler;
use crate::registration::{private, private_item, submit};

pub(super) fn registration(handler: &Handler) -> TokenStream {
    let function = &handler.function;
    let private = private(function.span());

    // These spans keep the locals from shadowing a function of the same name.
    let [inputs, job, context] = ["inputs", "job", "context"].map(|name| Ident::new(name, Span::mixed_site()));
    let arguments: Vec<_> = (0..handler.arguments.len())
        .map(|index| format_ident!("argument_{index}", span = Span::mixed_site()))
        .collect();

    let job_type = &handler.job.ty;
    let types = handler.arguments.iter().map(|argument| &argument.ty);
    let conditions: Vec<_> = handler.arguments.iter().map(condition).collect();
    let into_outcome = match &handler.output {
        ReturnType::Default => private_item("into_outcome", function),
        ReturnType::Type(_, output) => private_item("into_outcome", output),
    };

    let values = quote!(#job(#context)?, #(#conditions #arguments(#context)?),*);
    // On the function's name, where a future that is not `Send` is reported.
    let start = quote_spanned! {function.span()=>
        move |#context| ::core::result::Result::Ok(#function(#values))
    };
    let register = quote_spanned! {function.span()=>
        #private::function(::core::any::type_name_of_val(&#function), #inputs, #start, #into_outcome)
    };
    let registration = quote! {{
        let (#inputs, #job) = #private::job::<#job_type>();
        #(#conditions let (#inputs, #arguments) = #private::argument::<#types>(#inputs);)*
        #register
    }};
    submit(function, registration)
}

/// An attribute macro sees arguments that `#[cfg]` will remove.
fn condition(argument: &PatType) -> TokenStream {
    let conditions = argument.attrs.iter().filter(|attribute| attribute.path().is_ident("cfg"));
    quote!(#(#conditions)*)
}
