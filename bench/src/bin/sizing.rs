//! The sizing benchmark.

fn main() -> anyhow::Result<()> {
    ebbpool_bench::run_sizing()
}
