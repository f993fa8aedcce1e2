fn main() {
    // The migrations are embedded by a macro, which can't tell cargo that a file was added.
    println!("cargo::rerun-if-changed=../../migrations");
}
