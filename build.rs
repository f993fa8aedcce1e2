//! Compiles app/ to WebAssembly and embeds it with style/ and public/, so that plain `cargo build` gives the whole
//! product. The result is `assets.rs`, which src/http/assets.rs includes.

use std::fmt::Write as _;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write as _;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use brotli::enc::BrotliEncoderParams;
use flate2::Compression;
use flate2::write::GzEncoder;
use wasm_bindgen_cli_support::Bindgen;

const WASM_TARGET: &str = "wasm32-unknown-unknown";
const BUNDLE_NAME: &str = "millrace";
const INPUTS: [&str; 8] =
    ["app", "crates/api", "crates/wdl", "examples", "style", "public", "Cargo.toml", "Cargo.lock"];

/// Set while working on the server alone: the build is quicker, and its pages don't respond to input.
const SKIP_WASM: &str = "MILLRACE_SKIP_WASM";
/// Only the command line or a config file can give a flag to a dependency, and `cargo install --git` reads none of ours.
const WITHOUT_CONFIG: &str = "this build lacks the flag in .cargo/config.toml, so the binary will be half as large again. \
    Add --config 'build.rustflags=[\"--cfg\", \"erase_components\"]', or if RUSTFLAGS is set, add the flag there";

fn main() -> Result<()> {
    for input in INPUTS {
        println!("cargo::rerun-if-changed={input}");
    }
    println!("cargo::rerun-if-env-changed={SKIP_WASM}");

    let out_dir = PathBuf::from(env::var("OUT_DIR")?);
    let release = env::var("PROFILE")? == "release";
    let bundle = out_dir.join("bundle");
    fs::create_dir_all(&bundle)?;
    if env::var_os(SKIP_WASM).is_none() {
        bind(&compile_app(&out_dir, release)?, &bundle, release)?;
    }
    join_styles(&bundle)?;
    embed_examples(&out_dir)?;
    embed(&bundle, &out_dir, release)
}

/// For `millrace init`.
fn embed_examples(out_dir: &Path) -> Result<()> {
    let mut code = "&[\n".to_owned();
    for file in files_in(Path::new("examples"))? {
        let (name, source) = (file.strip_prefix("examples")?, format!("/{}", file.display()));
        writeln!(code, "    ({name:?}, include_bytes!(concat!(env!(\"CARGO_MANIFEST_DIR\"), {source:?}))),")?;
    }
    Ok(fs::write(out_dir.join("examples.rs"), code + "]\n")?)
}

fn compile_app(out_dir: &Path, release: bool) -> Result<PathBuf> {
    require_wasm_target()?;
    // Cargo holds a lock on its own directory. This one is shared by check, clippy, test and build.
    let build_dir = out_dir.ancestors().find(|dir| dir.ends_with("build"));
    let target_dir = build_dir.and_then(|dir| dir.ancestors().nth(2)).unwrap_or(out_dir).join("ui");
    let profile = if release { "wasm" } else { "wasm-dev" };
    // Hydration fails unless both sides erase their view types or neither does.
    let erase = env::var_os("CARGO_CFG_ERASE_COMPONENTS").is_some();
    if !erase {
        println!("cargo::warning={WITHOUT_CONFIG}");
    }

    let status = Command::new(env::var("CARGO")?)
        .args(["rustc", "-p", "millrace-app", "--lib", "--crate-type", "cdylib", "--features", "hydrate"])
        .args(["--target", WASM_TARGET, "--profile", profile, "--message-format", "short", "--target-dir"])
        .arg(&target_dir)
        .env("CARGO_ENCODED_RUSTFLAGS", if erase { "--cfg\x1ferase_components" } else { "" })
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .status()
        .context("cannot start cargo")?;
    ensure!(status.success(), "app/ did not compile for the browser: see the errors above");
    Ok(target_dir.join(WASM_TARGET).join(profile).join("app.wasm"))
}

fn require_wasm_target() -> Result<()> {
    let printed =
        Command::new(env::var("RUSTC")?).args(["--print", "target-libdir", "--target", WASM_TARGET]).output()?;
    ensure!(
        Path::new(String::from_utf8(printed.stdout)?.trim()).exists(),
        "this Rust toolchain has no {WASM_TARGET} target, which the UI needs. \
         Run `rustup target add {WASM_TARGET}`, or build with `./dev cargo build`, which sets one up"
    );
    Ok(())
}

/// Writes the JavaScript glue, unless it is newer than the module.
fn bind(wasm: &Path, bundle: &Path, release: bool) -> Result<()> {
    let compiled = wasm.metadata()?.modified()?;
    let bound = bundle.join(format!("{BUNDLE_NAME}.js")).metadata().and_then(|glue| glue.modified());
    if bound.is_ok_and(|bound| bound > compiled) {
        return Ok(());
    }
    // Cargo's `strip` leaves the names of functions, which are a fifth of the download.
    Bindgen::new().input_path(wasm).out_name(BUNDLE_NAME).remove_name_section(release).web(true)?.generate(bundle)
}

fn join_styles(bundle: &Path) -> Result<()> {
    let sheets = files_in(Path::new("style"))?.into_iter().filter(|file| file.extension() == Some("css".as_ref()));
    let joined = sheets.map(fs::read_to_string).collect::<Result<Vec<_>, _>>()?.join("\n");
    Ok(fs::write(bundle.join(format!("{BUNDLE_NAME}.css")), joined)?)
}

fn embed(bundle: &Path, out_dir: &Path, compress: bool) -> Result<()> {
    // The bundle's address changes with its content, so browsers may keep it for good.
    let mut hasher = DefaultHasher::new();
    for file in files_in(bundle)? {
        fs::read(file)?.hash(&mut hasher);
    }
    let bundle_dir = format!("pkg/{:016x}", hasher.finish());

    let mut code = format!("pub const BUNDLE_NAME: &str = {BUNDLE_NAME:?};\n");
    writeln!(code, "pub const BUNDLE_DIR: &str = {bundle_dir:?};\nstatic ASSETS: &[Asset] = &[")?;
    for (folder, prefix) in [(bundle, format!("/{bundle_dir}")), (&env::current_dir()?.join("public"), String::new())] {
        for file in files_in(folder)? {
            let path = format!("{prefix}/{}", file.strip_prefix(folder)?.display()).replace('\\', "/");
            write!(code, "    Asset {{ path: {path:?}, plain: include_bytes!({file:?}), compressed: &[")?;
            for (coding, bytes) in if compress { compressed(&fs::read(&file)?)? } else { Vec::new() } {
                let stored = out_dir.join(format!("{}.{coding}", path.replace('/', "-")));
                fs::write(&stored, bytes)?;
                write!(code, "({coding:?}, include_bytes!({stored:?})),")?;
            }
            code += "] },\n";
        }
    }
    Ok(fs::write(out_dir.join("assets.rs"), code + "];\n")?)
}

/// By content coding, the smaller first. Browsers ask for Brotli only over HTTPS and on loopback.
fn compressed(plain: &[u8]) -> Result<Vec<(&'static str, Vec<u8>)>> {
    let mut brotli = Vec::new();
    brotli::BrotliCompress(&mut &*plain, &mut brotli, &BrotliEncoderParams { lgwin: 24, ..Default::default() })?;
    let mut gzip = GzEncoder::new(Vec::new(), Compression::best());
    gzip.write_all(plain)?;
    Ok(vec![("br", brotli), ("gzip", gzip.finish()?)])
}

/// At any depth, in name order.
fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))? {
        let path = entry?.path();
        if path.is_dir() {
            files.extend(files_in(&path)?);
        } else {
            files.push(path);
        }
    }
    files.sort();
    Ok(files)
}
