//! A user's own `Executor`, and pointers to executors.

use std::sync::Arc;

use ebbpool::{Executor, Inline, Job, Pool, SubmitError, SubmitErrorKind};

use crate::support::*;

struct Refuses(SubmitErrorKind);

impl Executor for Refuses {
    fn execute_job(&self, job: Job) -> Result<(), SubmitError<Job>> {
        Err(SubmitError::new(self.0, job))
    }
}

fn answer(executor: impl Executor) -> Result<i32, SubmitErrorKind> {
    let (job, handle) = Job::with_handle(returning(7));
    executor.execute_job(job).map_err(|error| error.kind())?;
    Ok(handle.join().unwrap())
}

#[test]
fn an_own_refusal_hands_the_job_back() {
    for kind in [SubmitErrorKind::Full, SubmitErrorKind::Shutdown, SubmitErrorKind::Spawn] {
        let (job, handle) = Job::with_handle(returning(7));
        let error = Refuses(kind).execute_job(job).unwrap_err();
        assert_eq!((error.kind(), error.to_string()), (kind, kind.to_string()));
        assert!(!handle.is_finished());
        error.into_inner().run();
        assert_eq!(handle.join().unwrap(), 7);
    }
}

#[test]
fn a_pointer_to_an_executor_is_one() {
    watched(|| {
        let executors: [(Box<dyn Executor>, _); 3] = [
            (Box::new(Pool::new()), Ok(7)),
            (Box::new(Inline), Ok(7)),
            (Box::new(Refuses(SubmitErrorKind::Full)), Err(SubmitErrorKind::Full)),
        ];
        for (boxed, expected) in executors {
            assert_eq!(answer(&*boxed), expected);
            let shared: Arc<dyn Executor> = boxed.into();
            assert_eq!(answer(Arc::clone(&shared)), expected);
            assert_eq!(answer(Box::new(shared)), expected);
        }
    });
}
