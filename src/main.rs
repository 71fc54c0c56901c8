fn main() -> std::process::ExitCode {
    kodelet_cli::main()
}
