<r xmlns:p='urn:p' xml:lang='en-GB'>
 <i id='1' k='a'><n>Oat</n><q>4</q></i>
 <i id='2'><n> Rye  x</n><q>7.5</q><!--c--></i><p:e p:a='z'><p:f/>t<![CDATA[u]]></p:e><div>3</div><d xmlns='urn:d'><c>é😀</c></d><?pi x?></r>
