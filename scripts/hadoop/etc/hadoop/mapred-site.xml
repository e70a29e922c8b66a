<!-- The local job runner, on two cores. It opens no port. -->
<configuration>
  <property><name>mapreduce.local.map.tasks.maximum</name><value>2</value></property>
  <property><name>mapreduce.local.reduce.tasks.maximum</name><value>2</value></property>
  <property><name>mapreduce.client.completion.pollinterval</name><value>50</value></property>
  <property><name>mapreduce.client.progressmonitor.pollinterval</name><value>50</value></property>
</configuration>
