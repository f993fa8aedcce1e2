<?xml version="1.0" encoding="utf-8"?>
<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform"
                xmlns:in="urn:example:invoices" exclude-result-prefixes="in">
  <xsl:output method="xml" encoding="utf-8" indent="yes" />

  <xsl:template match="/in:Invoices">
    <Ledger entries="{count(Invoice)}" total="{format-number(sum(Invoice/Amount), '0.00')}">
      <xsl:apply-templates select="Invoice" />
    </Ledger>
  </xsl:template>

  <xsl:template match="Invoice">
    <Entry invoice="{Number}" amount="{Amount}">
      <xsl:value-of select="Customer" />
    </Entry>
  </xsl:template>
</xsl:stylesheet>
