//! The benchmark, on ebbpool with its cargo features. It has a name of its own so that both builds
//! can exist side by side.

fn main() -> anyhow::Result<()> {
    ebbpool_bench::run()
}
