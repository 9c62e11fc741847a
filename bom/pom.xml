<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <!-- The parent of the build, not its child, so that it imposes no other library's version on an engine. -->
  <groupId>dev.muster</groupId>
  <artifactId>muster-bom</artifactId>
  <version>0.2.0-SNAPSHOT</version>
  <packaging>pom</packaging>

  <name>Muster BOM</name>
  <description>The versions of Muster's artifacts that belong together.</description>
  <licenses>
    <license>
      <name>Apache-2.0</name>
      <url>https://www.apache.org/licenses/LICENSE-2.0</url>
    </license>
  </licenses>

  <properties>
    <project.build.outputTimestamp>2026-12-25T00:00:00Z</project.build.outputTimestamp>
  </properties>

  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>dev.muster</groupId>
        <artifactId>muster-api</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.muster</groupId>
        <artifactId>muster-core</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.muster</groupId>
        <artifactId>muster-model</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.muster</groupId>
        <artifactId>muster-backend-cpu-sim</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.muster</groupId>
        <artifactId>muster-cuda-runtime</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.muster</groupId>
        <artifactId>muster-backend-jcuda</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.muster</groupId>
        <artifactId>muster-backend-panama</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.muster</groupId>
        <artifactId>muster-testkit</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.muster</groupId>
        <artifactId>muster-cli</artifactId>
        <version>${project.version}</version>
      </dependency>
    </dependencies>
  </dependencyManagement>

  <build>
    <pluginManagement>
      <plugins>
        <plugin>
          <artifactId>maven-clean-plugin</artifactId>
          <version>3.5.0</version>
        </plugin>
        <plugin>
          <artifactId>maven-install-plugin</artifactId>
          <version>3.2.0</version>
        </plugin>
        <plugin>
          <artifactId>maven-deploy-plugin</artifactId>
          <version>3.2.0</version>
        </plugin>
        <plugin>
          <groupId>com.diffplug.spotless</groupId>
          <artifactId>spotless-maven-plugin</artifactId>
          <version>3.11.0</version>
        </plugin>
      </plugins>
    </pluginManagement>
  </build>
</project>
