//! Each type of the signature meets its trait bound in exactly one place, on its own span. That is
//! what makes a wrong type one message.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::{Ident, PatType, ReturnType};

use super::{parse::Batching, validate::Handler};
use crate::{
    job::expand::duration,
    registration::{private, private_item, submit},
};

pub(super) fn registration(handler: &Handler) -> TokenStream {
    let function = &handler.function;
    let private = private(function.span());

    // These spans keep the locals from shadowing a function of the same name.
    let [inputs, job, context] = ["inputs", "job", "context"].map(|name| Ident::new(name, Span::mixed_site()));
    let arguments: Vec<_> = (0..handler.arguments.len())
        .map(|index| format_ident!("argument_{index}", span = Span::mixed_site()))
        .collect();

    let (job_type, name) = (&handler.job, |name| Ident::new(name, function.span()));
    let (assemble, first_input, finish, settings) = match handler.batching {
        None => (name("function"), name("job"), "into_outcome", quote!()),
        Some(Batching { size, gather }) => {
            let gather = duration(gather);
            (name("batch_function"), name("jobs"), "into_outcomes", quote!(#size, #gather))
        }
    };
    let types = handler.arguments.iter().map(|argument| &argument.ty);
    let conditions: Vec<_> = handler.arguments.iter().map(condition).collect();
    let into_outcome = match &handler.output {
        ReturnType::Default => private_item(finish, function),
        ReturnType::Type(_, output) => private_item(finish, output),
    };

    let values = quote!(#job(#context)?, #(#conditions #arguments(#context)?),*);
    // On the function's name, where a future that is not `Send` is reported.
    let start = quote_spanned! {function.span()=>
        move |#context| ::core::result::Result::Ok(#function(#values))
    };
    let register = quote_spanned! {function.span()=>
        #private::#assemble(::core::any::type_name_of_val(&#function), #inputs, #start, #into_outcome, #settings)
    };
    let registration = quote! {{
        let (#inputs, #job) = #private::#first_input::<#job_type>();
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
