paths:
  .github/workflows/conformance.yml:
    ignore:
      # GitHub's job context has had these two since April 2026. actionlint 1.7.12 does not know them.
      - 'property "workflow_(repository|sha)" is not defined in object type'
