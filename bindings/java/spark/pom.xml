<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>org.lancecompact</groupId>
    <artifactId>lancecompact-parent</artifactId>
    <version>0.2.0</version>
  </parent>
  <artifactId>lancecompact-spark-parent</artifactId>
  <packaging>pom</packaging>

  <modules>
    <module>spark-3.5</module>
    <module>spark-4</module>
  </modules>

  <build>
    <pluginManagement>
      <plugins>
        <plugin>
          <!-- Each module compiles the source in this folder, and the little that is its own. -->
          <artifactId>maven-compiler-plugin</artifactId>
          <executions>
            <execution>
              <id>default-compile</id>
              <configuration>
                <compileSourceRoots>
                  <root>${project.basedir}/../src/main/java</root>
                  <root>${project.basedir}/src/main/java</root>
                </compileSourceRoots>
              </configuration>
            </execution>
            <execution>
              <id>default-testCompile</id>
              <configuration>
                <compileSourceRoots>
                  <root>${project.basedir}/../../core/src/test/java/org/lancecompact/stock</root>
                  <root>${project.basedir}/../src/test/java</root>
                  <root>${project.basedir}/src/test/java</root>
                </compileSourceRoots>
              </configuration>
            </execution>
          </executions>
        </plugin>
        <plugin>
          <artifactId>maven-surefire-plugin</artifactId>
          <configuration>
            <workingDirectory>${project.build.directory}</workingDirectory>
            <environmentVariables>
              <SPARK_LOCAL_IP>127.0.0.1</SPARK_LOCAL_IP>
              <SPARK_HOME>${project.build.directory}/spark-home</SPARK_HOME>
              <SPARK_SCALA_VERSION>${scala.binary.version}</SPARK_SCALA_VERSION>
            </environmentVariables>
            <systemPropertyVariables>
              <test.opens>${test.opens}</test.opens>
            </systemPropertyVariables>
          </configuration>
        </plugin>
      </plugins>
    </pluginManagement>
  </build>
</project>
