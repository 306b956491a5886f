"""What more cores buy, shown in parts that two cores can measure."""
