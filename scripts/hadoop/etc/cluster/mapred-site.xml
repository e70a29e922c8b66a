<!-- Jobs run on YARN, in JVMs that start quickly. -->
<configuration>
  <property><name>mapreduce.framework.name</name><value>yarn</value></property>
  <property><name>mapreduce.application.classpath</name><value>$HADOOP_HOME/lib/*</value></property>
  <property><name>mapreduce.jvm.add-opens-as-default</name><value>true</value></property>
  <property><name>mapreduce.client.completion.pollinterval</name><value>100</value></property>
  <property><name>mapreduce.client.progressmonitor.pollinterval</name><value>100</value></property>
  <property><name>mapreduce.client.submit.file.replication</name><value>1</value></property>
  <property><name>yarn.app.mapreduce.am.scheduler.heartbeat.interval-ms</name><value>100</value></property>
  <property><name>yarn.app.mapreduce.am.command-opts</name><value>-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Djava.net.preferIPv4Stack=true</value></property>
  <property><name>mapreduce.admin.map.child.java.opts</name><value>-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Djava.net.preferIPv4Stack=true</value></property>
  <property><name>mapreduce.admin.reduce.child.java.opts</name><value>-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Djava.net.preferIPv4Stack=true</value></property>
</configuration>
