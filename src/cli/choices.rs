//! How flags spell the library's enums. It is here so that those need no clap.

use crate::formats::{AnswerFormat, Format};
use crate::generate::Layout;
use clap::builder::PossibleValue;

macro_rules! choices {
    ($enum:ty { $($variant:ident: $name:literal $(| $alias:literal)* => $help:literal,)* }) => {
        impl clap::ValueEnum for $enum {
            fn value_variants<'a>() -> &'a [Self] {
                &[$(Self::$variant),*]
            }

            fn to_possible_value(&self) -> Option<PossibleValue> {
                Some(match self {
                    $(Self::$variant => PossibleValue::new($name)$(.alias($alias))*.help($help),)*
                })
            }
        }
    };
}

choices!(Format {
    Literal: "literal" => "Nested lists in source code, or as NumPy prints them",
    Json: "json" => "One JSON document: a board, a record, or an array of them",
    Jsonl: "jsonl" => "One JSON board or record a line",
    Grid: "grid" | "csv" | "digits" | "text" => "Rows of digits or `.#`, bare or separated, as in CSV",
    Table: "table" => "CSV with a header and a record a row, such as id,board,goal",
    Npy: "npy" => "A NumPy array file, 2-D or 3-D",
    Map: "map" => "A Moving AI map",
    Scen: "scen" => "A Moving AI scenario",
});

choices!(AnswerFormat {
    Text: "text" => "A line an answer, for people",
    Jsonl: "jsonl" => "A JSON object a line",
    Csv: "csv" => "A header, then a row an answer",
});

choices!(Layout {
    Jsonl: "jsonl" => "A record a line, with an id and rows",
    Npy: "npy" => "One 3-D array of uint8",
    Ghz: "ghz" => "A JSON array of requests, for ghz's --data-file",
    Grpcurl: "grpcurl" => "A request a line, for grpcurl -d @",
});
