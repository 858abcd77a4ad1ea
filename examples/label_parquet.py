"""Labels a Parquet dataset's `board` column with the least number of moves.

Usage: spark-submit examples/label_parquet.py INPUT OUTPUT [SERVER...]

With no server, the executors solve the boards themselves.
"""

import argparse

from pyspark.sql import SparkSession

from blockmove.spark import add_answers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input")
    parser.add_argument("output")
    parser.add_argument("servers", nargs="*")
    args = parser.parse_args()

    spark = SparkSession.builder.appName("label boards").getOrCreate()
    add_answers(spark.read.parquet(args.input), args.servers or None).write.parquet(args.output)
    spark.read.parquet(args.output).groupBy("outcome").count().show()


if __name__ == "__main__":
    main()
