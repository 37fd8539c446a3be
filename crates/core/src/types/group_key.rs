use std::{borrow::Cow, rc::Rc, sync::Arc};

/// A value that names a group, such as a tenant's id.
///
/// Keys are text of 1 to 512 bytes, compared exactly. `None` means no group. Sequences and unique keys are named in the
/// same way.
///
/// ```
/// # use evenkeel_core::GroupKey;
/// struct AccountId(u64);
///
/// impl GroupKey for AccountId {
///     fn group_key(&self) -> Option<String> {
///         Some(format!("account-{}", self.0))
///     }
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot name a group",
    label = "not a `GroupKey`",
    note = "use a string, an integer, a `Uuid` (with evenkeel's feature `uuid`) or an `Option` of one, or implement `GroupKey`"
)]
pub trait GroupKey {
    /// The key as it is stored.
    fn group_key(&self) -> Option<String>;
}

macro_rules! displayed {
    ($($key:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl GroupKey for $key {
            fn group_key(&self) -> Option<String> {
                Some(self.to_string())
            }
        }
    )*};
}

displayed!(str, String, Cow<'_, str>);
displayed!(i8, i16, i32, i64, i128, isize);
displayed!(u8, u16, u32, u64, u128, usize);
#[cfg(feature = "uuid")]
displayed!(uuid::Uuid);

macro_rules! pointed_to {
    ($($pointer:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<K: GroupKey + ?Sized> GroupKey for $pointer {
            fn group_key(&self) -> Option<String> {
                K::group_key(self)
            }
        }
    )*};
}

pointed_to!(&K, Box<K>, Rc<K>, Arc<K>);

#[diagnostic::do_not_recommend]
impl<K: GroupKey> GroupKey for Option<K> {
    fn group_key(&self) -> Option<String> {
        self.as_ref()?.group_key()
    }
}
