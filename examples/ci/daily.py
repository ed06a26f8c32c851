import sys

from pyspark.sql import SparkSession
from shop.prices import gross

country = sys.argv[1]
spark = SparkSession.builder.getOrCreate()
print("gross:", spark.sparkContext.parallelize([100.0, 200.0]).map(lambda net: gross(net, country)).collect())
