//! Finds the mistakes that show in a signature's syntax. The compiler judges its types.

use syn::{Error, FnArg, GenericArgument, Ident, PatType, PathArguments, Result, ReturnType, Safety, Signature, Type};

use super::parse::Batching;

pub(super) struct Handler {
    pub(super) function: Ident,
    /// For a batch, the type in the `Vec`.
    pub(super) job: Type,
    pub(super) batching: Option<Batching>,
    pub(super) arguments: Vec<PatType>,
    pub(super) output: ReturnType,
}

const GENERIC: &str = "a handler cannot be generic: name the types that it takes";
const TAKES_VEC: &str = "a batch handler takes a `Vec` of its jobs, as in `(jobs: Vec<Export>)`";

pub(super) fn handler(signature: Signature, batching: Option<Batching>) -> Result<Handler> {
    if let Some(receiver) = signature.receiver() {
        let message = "a handler cannot be a method: make it a free function that takes its state \
                       as `Shared<T>`, or implement `Handler`";
        return Err(Error::new_spanned(receiver, message));
    }
    if signature.asyncness.is_none() {
        let message = "a handler is async: write `async fn`";
        return Err(Error::new(signature.fn_token.span, message));
    }
    if let Safety::Unsafe(keyword) = signature.safety {
        let message = "a handler cannot be `unsafe`: a worker calls it with any stored job";
        return Err(Error::new(keyword.span, message));
    }
    if let Some(parameter) = signature.generics.params.first() {
        return Err(Error::new_spanned(parameter, GENERIC));
    }

    let mut inputs = signature.inputs.into_iter().filter_map(|input| match input {
        FnArg::Typed(argument) => Some(argument),
        FnArg::Receiver(_) => None,
    });
    let Some(job) = inputs.next() else {
        let message = "a handler takes its job as the first argument, as in `(job: Export)`";
        return Err(Error::new(signature.paren_token.span.join(), message));
    };
    let arguments: Vec<_> = inputs.collect();

    owned(&job.ty, if batching.is_some() { TAKES_VEC } else { "a handler takes its job by value: remove the `&`" })?;
    for argument in &arguments {
        owned(&argument.ty, "a handler cannot take a reference: take `Context` or `Shared<T>` by value")?;
    }
    job_comes_first(&job, &arguments)?;
    let job = match (&batching, element_of_vec(&job.ty)) {
        (None, None) => *job.ty,
        (Some(_), Some(element)) => element.clone(),
        (Some(_), None) => return Err(Error::new_spanned(job.ty, TAKES_VEC)),
        (None, Some(_)) => {
            let message =
                "a handler that takes a `Vec` of jobs needs the size of a batch: write `#[handler(batch = 100)]`";
            return Err(Error::new_spanned(job.ty, message));
        }
    };
    Ok(Handler { function: signature.ident, job, batching, arguments, output: signature.output })
}

fn element_of_vec(ty: &Type) -> Option<&Type> {
    let Type::Path(ty) = ungrouped(ty) else { return None };
    let name = ty.path.segments.last().filter(|name| name.ident == "Vec")?;
    let PathArguments::AngleBracketed(arguments) = &name.arguments else { return None };
    let GenericArgument::Type(element) = arguments.args.first()? else { return None };
    Some(element)
}

fn owned(ty: &Type, if_reference: &str) -> Result<()> {
    match ungrouped(ty) {
        Type::Reference(_) => Err(Error::new_spanned(ty, if_reference)),
        Type::ImplTrait(_) => Err(Error::new_spanned(ty, GENERIC)),
        _ => Ok(()),
    }
}

/// The compiler would report swapped arguments as two mistakes, one for each.
fn job_comes_first(first: &PatType, rest: &[PatType]) -> Result<()> {
    match rest.iter().find(|argument| !is_context_or_shared(&argument.ty)) {
        Some(job) if is_context_or_shared(&first.ty) => {
            let message = "a handler takes its job first, before `Context` and `Shared<T>`";
            Err(Error::new_spanned(&job.ty, message))
        }
        _ => Ok(()),
    }
}

fn is_context_or_shared(ty: &Type) -> bool {
    let Type::Path(ty) = ungrouped(ty) else {
        return false;
    };
    let name = ty.path.segments.last();
    name.is_some_and(|name| name.ident == "Context" || name.ident == "Shared")
}

fn ungrouped(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => ungrouped(&group.elem),
        Type::Paren(parenthesized) => ungrouped(&parenthesized.elem),
        _ => ty,
    }
}
