<!-- Hive's POMs name other repositories. Everything the tests need is on Maven Central. -->
<settings>
  <mirrors>
    <mirror>
      <id>central-only</id>
      <mirrorOf>*,!central</mirrorOf>
      <url>file:///dev/null</url>
    </mirror>
  </mirrors>
</settings>
