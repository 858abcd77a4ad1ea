//! Generates the wire types with protox, so that no protoc is needed.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo:rerun-if-changed=proto");
    #[cfg(feature = "_grpc")]
    {
        use protox::prost::Message;

        let descriptors = protox::compile(["blockmove/v1/solver.proto"], ["proto"])?;
        // Reflection serves this set, and `compile_fds` does not write it.
        let out = std::path::PathBuf::from(std::env::var("OUT_DIR")?);
        std::fs::write(out.join("descriptors.bin"), descriptors.encode_to_vec())?;
        tonic_prost_build::configure()
            .build_client(cfg!(feature = "client"))
            .bytes(".blockmove.v1")
            .compile_fds(descriptors)?;
    }
    Ok(())
}
