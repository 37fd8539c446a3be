use proc_macro2::TokenStream;
use quote::quote;
use syn::{Data, DataStruct, DeriveInput, Error, Expr, Fields, Ident, Result, Type};

/// A job that wraps a message. Serde writes such a struct as it writes the message alone.
pub(crate) struct Subscriber {
    message: Type,
}

impl Subscriber {
    /// Reads the setting `subscribe`, which has this `name` and `value`.
    pub(crate) fn new(input: &DeriveInput, name: &Ident, value: Option<&Expr>) -> Result<Self> {
        let shape = format!("`struct {}(TheMessage);`", input.ident);
        if let Some(value) = value {
            let message = format!("`subscribe` takes no value: the topic is that of the message in {shape}");
            return Err(Error::new_spanned(value, message));
        }
        let field = match &input.data {
            Data::Struct(DataStruct { fields: Fields::Unnamed(fields), .. }) if fields.unnamed.len() == 1 => {
                &fields.unnamed[0]
            }
            _ => {
                let message = format!("a subscriber wraps its message and nothing else: write {shape}");
                return Err(Error::new(name.span(), message));
            }
        };
        if let Some(attribute) = field.attrs.iter().find(|attribute| attribute.path().is_ident("job")) {
            let message = "a subscriber's keys are those of its message: put `#[message(..)]` on a field of that";
            return Err(Error::new_spanned(&attribute.meta, message));
        }
        Ok(Self { message: field.ty.clone() })
    }

    /// The calls that give the `Kind` its topic and its owner.
    pub(crate) fn topic(&self) -> TokenStream {
        let message = &self.message;
        quote!(.with_topic(<#message as ::evenkeel::Message>::TOPIC).with_owner(::core::module_path!()))
    }

    /// The methods of `Job` that give a job which is enqueued directly the keys of a published one.
    pub(crate) fn keys(&self) -> TokenStream {
        let message = &self.message;
        quote! {
            fn group(&self) -> ::core::option::Option<::std::string::String> {
                <#message as ::evenkeel::Message>::group(&self.0)
            }
            fn sequence(&self) -> ::core::option::Option<::std::string::String> {
                <#message as ::evenkeel::Message>::sequence(&self.0)
            }
        }
    }
}
