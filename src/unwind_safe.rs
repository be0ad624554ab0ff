//! The public types that may cross a `catch_unwind`, as std's like types may, and for which the compiler cannot
//! tell. No user code runs while one of them is half changed, and a `WorkerLocal` drops a value that may be.

use std::panic::{RefUnwindSafe, UnwindSafe};

use crate::{
    Builder, FullHandler, Group, JoinError, Scope, SharedPool, SubmitError, TaskBuilder,
    WorkerLocal,
};

macro_rules! unwind_safe {
    ($(<$($parameter:ident),*> $type:ty;)*) => {$(
        impl<$($parameter),*> UnwindSafe for $type {}
        impl<$($parameter),*> RefUnwindSafe for $type {}
    )*};
}

unwind_safe! {
    <> SharedPool;
    <> Builder;
    <> FullHandler;
    <> TaskBuilder<'_>;
    <> Scope<'_, '_>;
    <T> Group<T>;
    <S, E> WorkerLocal<S, E>;
    <> JoinError;
    <F> SubmitError<F>;
}
