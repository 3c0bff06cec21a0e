use std::process::ExitCode;

// Small graphs are many short-lived allocations, freed on other threads than made them.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    entrotree::main(std::env::args_os()).into()
}
