"""Prices some orders with a pandas UDF that uses numpy and the local package beside this file."""

import pandas as pd
from pricing import with_tax
from pyspark.sql import SparkSession
from pyspark.sql.functions import pandas_udf

spark = SparkSession.builder.appName("envship quickstart").getOrCreate()
spark.sparkContext.setLogLevel("WARN")


@pandas_udf("double")
def gross(net: pd.Series, country: pd.Series) -> pd.Series:
    return with_tax(net, country)


orders = spark.createDataFrame([("DE", 100.0), ("FR", 50.0), ("JP", 20.0)], "country string, net double")
orders.withColumn("gross", gross("net", "country")).show()
spark.stop()
