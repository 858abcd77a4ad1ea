//! A scratch folder to run the command in.

use crate::support::process::{blockmove, output_of};
use std::fs;
use std::process::Command;
use tempfile::TempDir;

pub struct Folder(pub TempDir);

impl Folder {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| folder.write(name, text.as_bytes()));
        folder
    }

    pub fn write(&self, name: &str, bytes: &[u8]) {
        fs::write(self.0.path().join(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    pub fn command(&self, args: &str) -> Command {
        let mut command = blockmove();
        command.current_dir(&self.0).args(args.split_whitespace());
        command
    }

    /// The exit code and standard error.
    pub fn run(&self, args: &str) -> (i32, String) {
        let ended = output_of(&mut self.command(args), b"");
        (ended.status.code().unwrap(), String::from_utf8(ended.stderr).unwrap())
    }

    pub fn printed(&self, args: &str) -> Vec<u8> {
        output_of(&mut self.command(args), b"").stdout
    }

    pub fn assert_refuses(&self, args: &str, file: &str, words: &str) -> String {
        let before = self.read(file);
        let (code, said) = self.run(args);
        assert!(code == 2 && said.contains(words) && said.len() < 999, "{args}: {said:.999}");
        assert!(self.read(file) == before, "{args}");
        said
    }
}
