//! Queries to a real server, over a connection for each thread.

use std::cell::RefCell;
use std::env;

use postgres::{Client, NoTls};

thread_local! {
    /// Not a `WorkerLocal`, which would connect for each query on tokio's threads.
    static CLIENT: RefCell<Client> = {
        let address = env::var(super::POSTGRES_VARIABLE).expect("the server's address is set");
        RefCell::new(Client::connect(&address, NoTls).expect("the server accepts a connection"))
    };
}

pub fn run(query: &str) {
    CLIENT.with_borrow_mut(|client| client.batch_execute(query)).expect("the query succeeds");
}
