use proc_macro2::TokenStream;
use syn::{
    Attribute, Error, Result, Signature, Visibility,
    parse::{ParseStream, Parser},
};

pub(super) fn signature(settings: TokenStream, item: TokenStream) -> Result<Signature> {
    if !settings.is_empty() {
        let message = "`#[handler]` has no settings: put them in `#[job(..)]` on the job's type";
        return Err(Error::new_spanned(settings, message));
    }
    function.parse2(item)
}

/// Leaves the body to the compiler, so that a half-typed line is reported once.
fn function(input: ParseStream) -> Result<Signature> {
    Attribute::parse_outer(input)?;
    input.parse::<Visibility>()?;
    let start = input.span();
    let signature = input.parse().map_err(|_| Error::new(start, "`#[handler]` goes on an async function"))?;
    input.parse::<TokenStream>()?;
    Ok(signature)
}
