<!-- HDFS and YARN on one machine. with-cluster sets CLUSTER_DATA. -->
<configuration>
  <property><name>fs.defaultFS</name><value>hdfs://localhost:8020</value></property>
  <property><name>hadoop.tmp.dir</name><value>${env.CLUSTER_DATA}</value></property>
  <property><name>ipc.client.connect.retry.interval</name><value>100</value></property>
</configuration>
