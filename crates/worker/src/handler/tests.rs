use std::{
    any::{TypeId, type_name_of_val},
    time::Duration,
};

use evenkeel_core::{Job, Kind, Outcome};
use serde::{Deserialize, Serialize};

use super::{
    __private::{Entry, handler_of, into_outcome, submit},
    IntoHandler, Shared, SharedValues, registered,
};
use crate::Context;

#[derive(Serialize, Deserialize)]
struct Export;

impl Job for Export {
    const KIND: Kind = Kind::new("export");
}

async fn export(_: Export, _: Shared<u8>, _: Context, _: Shared<bool>) {}

#[test]
fn a_function_declares_its_kind_name_and_needs() {
    let registration = export.into_registration();

    assert_eq!(registration.handler.kind(), Export::KIND);
    assert_eq!(registration.name, type_name_of_val(&export));
    assert_eq!(registration.needs, [(TypeId::of::<u8>(), "u8"), (TypeId::of::<bool>(), "bool")]);
}

#[test]
fn a_function_registered_twice_is_one_handler() {
    submit!(Entry::new(&export, || handler_of::<Export, _, _>(export)));
    submit!(Entry::new(&export, || export.into_registration()));

    let names = registered().into_iter().map(|registration| registration.name);
    assert_eq!(names.filter(|name| *name == type_name_of_val(&export)).count(), 1);
}

#[test]
fn each_return_type_has_its_outcome() {
    let snooze = Outcome::snooze(Duration::from_secs(1));

    assert_eq!(into_outcome(()), Outcome::success());
    assert_eq!(into_outcome(snooze.clone()), snooze);
    assert_eq!(into_outcome(Ok::<_, &str>(())), Outcome::success());
    assert_eq!(into_outcome(Ok::<_, &str>(7)), Outcome::output(&7));
    assert_eq!(into_outcome(Ok::<_, &str>(snooze.clone())), snooze);
    assert_eq!(into_outcome(Err::<u8, _>("full")), Outcome::fail("full"));
    assert_eq!(into_outcome(Err::<Outcome, _>("full")), Outcome::fail("full"));
}

#[test]
fn shared_values_are_found_by_type() {
    let mut values = SharedValues::default();
    values.insert(1_u8);
    values.insert(2_u8);

    assert_eq!(values.get::<u8>().as_deref(), Some(&2));
    assert!(values.contains(TypeId::of::<u8>()));
    assert!(values.get::<u16>().is_none());
    assert!(!values.contains(TypeId::of::<u16>()));
}
